package io.verbs4j.cli.run;

import static io.verbs4j.harness.Prerequisites.needsFile;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.cli.Run;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Gatherers;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** rdma-core's own suite, from Debian's package: every test that Linux's rxe passes. */
@Tag("long")
class PyverbsTest {
  private static final String SUITE = "/usr/share/doc/rdma-core/tests";
  private static final int TESTS_PER_RUN = 22;

  @AutoClose final Host host = new Host();

  static Stream<Arguments> parts() throws IOException {
    try (InputStream list = PyverbsTest.class.getResourceAsStream("pyverbs-on-rxe.txt")) {
      List<List<String>> parts =
          new String(list.readAllBytes(), UTF_8)
              .lines()
              .gather(Gatherers.windowFixed(TESTS_PER_RUN))
              .toList();
      return Stream.of("shm0", "roce0")
          .flatMap(device -> parts.stream().map(tests -> Arguments.of(device, tests)));
    }
  }

  @ParameterizedTest(name = "{0}, part {index}")
  @MethodSource("parts")
  void passesWithNoneSkipped(String device, List<String> tests, @TempDir Path folder)
      throws Exception {
    needsFile(SUITE, "python3-pyverbs");
    // Debian compresses the longer files. The vendors' tests need their hardware even to load.
    Run run =
        host.shell(
            """
            cp -r %s %s && cd %2$s && gunzip tests/*.gz && rm tests/test_mlx5* tests/test_efa* tests/test_cuda* &&
              exec verbs4j run /usr/bin/python3 tests/run_tests.py --dev %s --gid 0 %s
            """
                .formatted(SUITE, folder, device, String.join(" ", tests)));

    assertThat(run.succeeds().err())
        .endsWith("OK")
        .anyMatch(line -> line.startsWith("Ran " + tests.size() + " tests"));
  }
}
