package io.verbs4j.conformance.objects;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.Access;
import io.verbs4j.Device;
import io.verbs4j.DeviceInfo;
import io.verbs4j.ProviderInfo;
import io.verbs4j.Rdma;
import io.verbs4j.RdmaException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

class NativeAccessTest {
  /** Prints what each provider says, and opens every device that is offered. */
  public static void main(String[] args) throws RdmaException {
    for (ProviderInfo provider : Rdma.providers()) {
      for (DeviceInfo info : provider.devices()) {
        try (Device device = Rdma.open(info)) {
          device.defaultDomain().allocate(4096, Access.LOCAL_WRITE, Access.REMOTE_WRITE);
          System.out.println(provider.name() + ": works");
        }
      }
      provider.problems().forEach(problem -> System.out.println(provider.name() + ": " + problem));
    }
  }

  @Test
  @Tag("F-4")
  void withNativeAccessDeniedEachProviderWorksOrNamesTheFlag() throws Exception {
    Process process =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "--illegal-native-access=deny",
                "-cp",
                System.getProperty("java.class.path"),
                NativeAccessTest.class.getName())
            .redirectError(ProcessBuilder.Redirect.INHERIT)
            .start();
    try {
      List<String> lines = process.inputReader(UTF_8).lines().toList();

      assertThat(process.waitFor()).isZero();
      assertThat(lines)
          .hasSizeGreaterThanOrEqualTo(Rdma.providers().size())
          .isNotEmpty()
          .allMatch(line -> line.endsWith(": works") || line.contains("--enable-native-access"));
    } finally {
      process.destroyForcibly();
    }
  }
}
