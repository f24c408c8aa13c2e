package io.verbs4j.cli.selftest;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.entry;

import io.verbs4j.conformance.harness.Checks.Verdict;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ReportTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          no route to /192.0.2.7:7471.                 | no route to /<address>:7471.
          at [2001:db8::7]:80 or fe80::1%eth0, or ::1  | at [<address>]:80 or <address>, or <address>
          gid 0000:0000:0000:0000:0000:ffff:c000:0207  | gid <address>
          gid ::ffff:192.0.2.7                         | gid <address>
          guid 0002:c903:0031:7d40, 02:00:5e:10:00:01  | guid <address>, <address>
          peer 2001:db8:0:0:0:0:0:7:7471               | peer <address>
          ann on db7 cannot open /home/ann/lib.so      | <user> on <host> cannot open <home>/lib.so
          db7.corp.example is down, as is db7.         | <host> is down, as is <host>.
          to far.example/192.0.2.7:1 or far/[::1]:80   | to <host>/<address>:1 or <host>/[<address>]:80
          Linux 6.12.9 at 10:30:59 (SendTest.java:43)  | Linux 6.12.9 at 10:30:59 (SendTest.java:43)
          """)
  void namesAndAddressesAreHidden(String message, String shown) {
    Redactor redactor = new Redactor();
    redactor.hide(Map.of("ann", "<user>", "/home/ann", "<home>", "db7", "<host>", "/", "<folder>"));

    assertThat(redactor.clean(message)).isEqualTo(shown);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void whatADeviceOrPeerSaysIsPlainTextWithoutThisHostsNames(boolean json) {
    String steering = "a\033[2J\u009b\u202E";
    String home = System.getProperty("user.home");
    StringWriter out = new StringWriter();
    Report report = new Report(new PrintWriter(out), json);
    report.hide(Machine.here().identity());

    report.host("server", Map.of("firmware", "16.35.10.12 " + steering));
    report.add(new Result("open", Verdict.FAILED, Duration.ZERO, steering + " " + home + "/x"));

    assertThat(report.finish(List.of(), 0)).isFalse();
    assertThat(out.toString())
        .matches("[ -~\n]*")
        .contains("16.35.10.12", ">/x")
        .doesNotContain(home);
  }

  @Test
  void theModelAndTheVersionOfRdmaCoreComeFromLinux(@TempDir Path root) throws IOException {
    Path device = Files.createDirectories(root.resolve("sys/class/infiniband/mlx5_0/device"));
    Files.writeString(device.resolve("uevent"), "DRIVER=mlx5_core\nPCI_ID=15B3:1017\n");
    Files.writeString(
        Files.createDirectories(root.resolve("proc/self")).resolve("maps"),
        "7f00-7f10 r--p 0 fe:00 9 /usr/lib/libibverbs.so.1.14.44.0\n");

    assertThat(Target.kernelFacts(root, "mlx5_0"))
        .containsExactly(entry("pci_id", "15B3:1017"), entry("rdma_core", "44.0"));
    assertThat(Target.kernelFacts(root, "gone0")).containsEntry("pci_id", "unknown");
  }
}
