package io.verbs4j.soak;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.verbs4j.Device;
import io.verbs4j.DeviceInfo;
import io.verbs4j.DeviceOptions;
import io.verbs4j.Limit;
import io.verbs4j.MemoryWindow;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.Rdma;
import io.verbs4j.Transport;
import io.verbs4j.soft.SoftInfo;
import io.verbs4j.spi.Provider;
import java.io.IOException;
import java.lang.reflect.Proxy;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Runs {@link Capped} with little heap, address space and descriptors, and checks the manual. */
class LimitsTest {
  static List<String> providers() {
    return Soak.softwareProviders();
  }

  @ParameterizedTest
  @MethodSource("providers")
  void whatIsBeyondALimitOrTheMemoryIsRefusedAndTheDeviceGoesOn(String provider) throws Exception {
    assertThat(capped("sizes", provider, "-Xmx24m")).endsWith("usable\n");
  }

  @ParameterizedTest
  @MethodSource("providers")
  void runningOutOfDescriptorsAtAnyStepLeavesTheDeviceUsable(String provider) throws Exception {
    assertThat(capped("descriptors", provider, "-Xmx64m")).endsWith("usable\n");
  }

  /** Core does the counting, so one provider stands for all, with limits that are soon reached. */
  @Test
  void queuePairsAndRegionsAreCounted() throws Exception {
    DeviceInfo small =
        SoftInfo.of(
            "iwarp", Transport.IWARP, Set.of(), Map.of(Limit.QUEUE_PAIRS, 1L, Limit.REGIONS, 2L));
    DeviceOptions options =
        DeviceOptions.DEFAULT
            .withProviders("iwarp")
            .withInterceptor(real ->
                (Provider)
                    Proxy.newProxyInstance(
                        getClass().getClassLoader(),
                        new Class<?>[] {Provider.class},
                        (_, method, arguments) ->
                            method.getName().equals("devices")
                                ? List.of(small)
                                : method.invoke(real, arguments)));
    try (Device device = Rdma.open(options)) {
      ProtectionDomain domain = device.defaultDomain();
      domain.newWindow(MemoryWindow.Type.ONE);
      for (int round = 0; round < 2; round++) {
        try (var _ = domain.queuePair().build();
            var _ = domain.allocate(8)) {
          assertThatThrownBy(() -> domain.queuePair().build())
              .hasMessageContaining("QUEUE_PAIRS limit of 1");
          assertThatThrownBy(() -> domain.allocate(8)).hasMessageContaining("REGIONS limit of 2");
        }
      }
    }
  }

  @Test
  void theManualGivesEachLimitOfEachProviderThatItLists() throws IOException {
    List<List<String>> rows =
        Files.readAllLines(Path.of("../../docs/limits.md")).stream()
            .filter(line -> line.matches("\\| (Limit|`[A-Z_]+`) \\|.*"))
            .map(line -> List.of(line.replaceAll("[ `,]", "").split("\\|", -1)))
            .toList();
    List<String> heading = rows.getFirst();

    assertThat(heading).containsAll(providers());
    assertThat(rows.stream().skip(1).map(row -> Limit.valueOf(row.get(1))))
        .containsExactly(Limit.values());
    for (String provider : providers()) {
      DeviceInfo device = Rdma.provider(provider).devices().getFirst();
      for (List<String> row : rows.subList(1, rows.size())) {
        String cell = row.get(heading.indexOf(provider));
        long stated =
            cell.startsWith("2^")
                ? 1L << Integer.parseInt(cell.substring(2))
                : cell.equals("none") ? Long.MAX_VALUE : Long.parseLong(cell);
        assertThat(stated)
            .as("%s of %s", row.get(1), provider)
            .isEqualTo(device.limit(Limit.valueOf(row.get(1))));
      }
    }
  }

  private static String capped(String part, String provider, String heap) throws Exception {
    List<String> command =
        new ArrayList<>(
            List.of(
                "sh",
                "-c",
                "ulimit -n 200; ulimit -v 3000000; MALLOC_ARENA_MAX=1 exec timeout -s KILL 55 \"$@\"",
                "sh"));
    command.addAll(Programs.java(Capped.class, heap, "-XX:CompressedClassSpaceSize=64m"));
    command.addAll(List.of(part, provider));
    return Programs.run(command.toArray(String[]::new));
  }
}
