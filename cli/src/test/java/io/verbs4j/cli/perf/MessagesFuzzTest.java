package io.verbs4j.cli.perf;

import static org.assertj.core.api.Assertions.assertThat;

import com.code_intelligence.jazzer.junit.FuzzTest;
import io.verbs4j.RemoteRegion;
import io.verbs4j.cli.perf.Greeting.Target;
import io.verbs4j.cli.tools.RpingMessages;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Fuzzes what perf and rping read from a peer. The first byte picks the parser. ucmatose and udaddy
 * never look into their messages.
 */
class MessagesFuzzTest {
  private static final Plan PLAN = plan(Benchmark.WRITE_BW);
  private static final int REJECT_BYTES = 148;

  private enum Parser {
    GREETING,
    ACCEPTANCE,
    REFUSAL,
    ADVERTISEMENT,
    PING
  }

  private static final List<Parser> PARSERS = List.of(Parser.values());

  static List<byte[]> seeds() {
    Target target = new Target(new RemoteRegion(4096, 7, PLAN.regionBytes()), true);
    List<byte[]> seeds = new ArrayList<>();
    for (Benchmark test : Benchmark.values()) {
      Greeting greeting = new Greeting(1, new Greeting.Run(plan(test), target));
      seeds.add(seed(Parser.GREETING, greeting.encode()));
    }
    seeds.add(seed(Parser.GREETING, new Greeting(1, null).encode()));
    seeds.add(seed(Parser.ACCEPTANCE, target.encode()));
    seeds.add(seed(Parser.REFUSAL, Greeting.encodeRefusal("it is busy", REJECT_BYTES)));
    seeds.add(seed(Parser.ADVERTISEMENT, RpingMessages.advertisement()));
    seeds.add(seed(Parser.PING, RpingMessages.ping()));
    return seeds;
  }

  @MethodSource("seeds")
  @FuzzTest(maxDuration = "5s")
  void aPeersMessageIsRefusedOrSafeToActOn(byte[] input) {
    if (input == null || input.length == 0) {
      return;
    }
    byte[] message = Arrays.copyOfRange(input, 1, input.length);
    switch (PARSERS.get(Byte.toUnsignedInt(input[0]) % PARSERS.size())) {
      case GREETING -> checkGreeting(message);
      case ACCEPTANCE -> checkAcceptance(message);
      case REFUSAL -> checkRefusal(message);
      case ADVERTISEMENT -> RpingMessages.checkAdvertisement(message);
      case PING -> RpingMessages.checkPing(message);
    }
  }

  private static void checkGreeting(byte[] message) {
    Greeting greeting;
    try {
      greeting = Greeting.decode(message);
    } catch (IllegalArgumentException refused) {
      assertThat(refused.getMessage()).isNotBlank();
      // The server sends the reason back, and it may quote the request.
      byte[] refusal = Greeting.encodeRefusal(refused.getMessage(), REJECT_BYTES);
      assertThat(refusal).hasSizeLessThanOrEqualTo(REJECT_BYTES);
      checkRefusal(refusal);
      return;
    }
    assertThat(Greeting.decode(greeting.encode())).isEqualTo(greeting);
    if (greeting.run() != null) {
      checkPlan(greeting.run().plan());
      checkTarget(greeting.run().target(), greeting.run().plan());
    }
  }

  private static void checkPlan(Plan plan) {
    assertThat(plan.size()).isBetween(1, MessageSizes.LARGEST);
    assertThat(plan.depth()).isBetween(1, Plan.DEEPEST);
    assertThat(plan.batch()).isBetween(1, plan.depth());
    assertThat(plan.creditSize()).isBetween(1, plan.window());
    assertThat(plan.length().toNanos()).isNotNegative();
    assertThat(plan.title()).isNotBlank();
    assertThat(plan.offsetOf(plan.window() - 1) + plan.size()).isBetween(1L, plan.wordOffset());
    // The server compares this with --max-memory before it allocates.
    assertThat(plan.bufferBytes()).isBetween(2 * plan.wordOffset(), 5L * MessageSizes.LARGEST);
    if (plan.test() == Benchmark.ATOMIC_LAT) {
      assertThat(plan.size()).isEqualTo(Long.BYTES);
    }
  }

  private static void checkAcceptance(byte[] message) {
    Target target;
    try {
      target = Greeting.decodeAcceptance(message, PLAN);
    } catch (IllegalArgumentException refused) {
      assertThat(refused.getMessage()).isNotBlank();
      return;
    }
    assertThat(Greeting.decodeAcceptance(target.encode(), PLAN)).isEqualTo(target);
    checkTarget(target, PLAN);
  }

  /** A run reaches as far as the word after the buffers. */
  private static void checkTarget(Target target, Plan plan) {
    assertThat(target.region().length()).isGreaterThanOrEqualTo(plan.wordOffset() + Long.BYTES);
  }

  private static void checkRefusal(byte[] message) {
    String reason = Greeting.decodeRefusal(message);
    assertThat(reason).isNotEmpty();
    assertThat(reason.chars().noneMatch(Character::isISOControl)).as(reason).isTrue();
  }

  private static Plan plan(Benchmark test) {
    return new Plan(test, Long.BYTES, 4, 2, false, true, false, false, Duration.ofSeconds(3));
  }

  private static byte[] seed(Parser parser, byte[] message) {
    return ByteBuffer.allocate(1 + message.length)
        .put((byte) PARSERS.indexOf(parser))
        .put(message)
        .array();
  }
}
