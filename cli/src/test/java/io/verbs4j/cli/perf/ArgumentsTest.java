package io.verbs4j.cli.perf;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.verbs4j.DeviceInfo;
import io.verbs4j.Feature;
import io.verbs4j.Limit;
import io.verbs4j.RemoteRegion;
import io.verbs4j.Transport;
import java.time.Duration;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import picocli.CommandLine;

class ArgumentsTest {
  private static final Plan PLAN =
      new Plan(Benchmark.ATOMIC_LAT, 8, 9, 3, true, false, true, true, Duration.ofSeconds(70));
  private static final Greeting GREETING =
      new Greeting(
          -5, new Greeting.Run(PLAN, new Greeting.Target(new RemoteRegion(1, 2, 1L << 32), true)));

  private record Modest(
      String provider,
      String name,
      Transport transport,
      boolean isHardware,
      Set<Feature> features,
      int portCount,
      long ticksPerSecond)
      implements DeviceInfo {
    Modest(Feature... features) {
      this("test", "nic0", Transport.IWARP, true, Set.of(features), 1, 0);
    }

    @Override
    public long limit(Limit limit) {
      return 16;
    }
  }

  @ParameterizedTest
  @CsvSource({"8, 8", "100B, 100", "4k, 4096", "4KB, 4096", "1MiB, 1048576", "1g, 1073741824"})
  void sizesCountInPowersOfTwo(String text, int bytes) {
    assertThat(options("--size", text).schedule(1).plans().getFirst().size()).isEqualTo(bytes);
  }

  @Test
  void allSizesDoubleFromTwoBytesToEightMebibytes() {
    assertThat(options("send-bw", "--size", "all").schedule(1).plans())
        .map(Plan::size)
        .hasSize(23)
        .startsWith(2, 4, 8)
        .endsWith(8 << 20);
  }

  @ParameterizedTest
  @CsvSource({"2, 2000", "0.5s, 500", ".25, 250", "200ms, 200", "1m, 60000"})
  void aTimeIsInSecondsUnlessItHasAUnit(String text, long millis) {
    assertThat(options("--duration", text).schedule(1).duration()).hasMillis(millis);
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 4})
  void theOverviewPlansForFourteenSecondsHoweverManyProvidersWork(int providers) {
    Schedule schedule = options().schedule(providers);

    assertThat(
            schedule
                .warmUp()
                .plus(schedule.duration())
                .multipliedBy((long) providers * schedule.plans().size()))
        .isBetween(Duration.ofSeconds(13), Duration.ofSeconds(14));
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 3, 4})
  void anOverviewThatNeverGetsSteadyStillPlansForFiftySeconds(int providers) {
    Schedule schedule = options().schedule(providers);
    Duration used = Duration.ZERO;
    Duration total = Duration.ZERO;
    for (int run = 0; run < schedule.plans().size(); run++) {
      Duration limit = schedule.warmUpLimit(used);
      assertThat(limit).isGreaterThanOrEqualTo(schedule.warmUp());
      used = used.plus(limit).minus(schedule.warmUp());
      total = total.plus(limit).plus(schedule.duration());
    }

    assertThat(total.multipliedBy(providers))
        .isBetween(Duration.ofSeconds(30), Duration.ofSeconds(50));
  }

  @ParameterizedTest
  @CsvSource({
    "send-lat, true, plain program",
    "--thread-safe, true, plain program",
    "--tuned, false, single-threaded queues",
    "--tuned --thread-safe, true, on the source"
  })
  void thePlainProgramIsTheDefaultAndTuningIsNamed(String flags, boolean safe, String style) {
    Plan plan = options(flags.split(" ", -1)).schedule(1).plans().getFirst();

    assertThat(plan.threadSafe()).isEqualTo(safe);
    assertThat(plan.style()).endsWith(style);
  }

  @Test
  void aPlanNamesWhatADeviceLacks() {
    assertThat(PLAN.obstacle(new Modest())).isEqualTo("nic0 lacks atomics");
    assertThat(PLAN.obstacle(new Modest(Feature.ATOMICS)))
        .isEqualTo("nic0 takes a --depth of at most 8");
    assertThat(
            options("send-lat", "--size", "17")
                .schedule(1)
                .plans()
                .getFirst()
                .obstacle(new Modest()))
        .isEqualTo("nic0 takes at most 16 bytes");
  }

  @Test
  void aGreetingFitsInfiniBandsPrivateData() {
    assertThat(GREETING.encode()).hasSize(56);
    assertThat(Greeting.decode(GREETING.encode())).isEqualTo(GREETING);
  }

  @ParameterizedTest
  @CsvSource({
    "0, verbs4j perf server",
    "1, version 127 of perf's protocol",
    "7, unknown test",
    "17, cannot have size",
    "21, --depth",
    "25, --batch"
  })
  void aDamagedGreetingIsRefusedWithItsFault(int at, String reason) {
    byte[] bytes = GREETING.encode();
    bytes[at] = 127;

    assertThatIllegalArgumentException()
        .isThrownBy(() -> Greeting.decode(bytes))
        .withMessageContaining(reason);
  }

  @Test
  void aServerThatOffersTooLittleMemoryIsRefused() {
    Greeting.Target enough = new Greeting.Target(new RemoteRegion(1, 2, PLAN.regionBytes()), true);
    byte[] tooLittle =
        new Greeting.Target(enough.region().slice(0, PLAN.regionBytes() - 1), true).encode();

    assertThat(Greeting.decodeAcceptance(enough.encode(), PLAN)).isEqualTo(enough);
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Greeting.decodeAcceptance(tooLittle, PLAN))
        .withMessage("the memory offered is too small for atomic-lat at 8 B");
  }

  private static RunOptions options(String... arguments) {
    return CommandLine.populateCommand(new RunOptions(), arguments);
  }
}
