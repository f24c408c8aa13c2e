package io.verbs4j.cli.doctor;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.verbs4j.cli.Commands;
import io.verbs4j.cli.Run;
import io.verbs4j.harness.Network;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** The whole command, in namespaces of its own, where it has loopback and port 4791 to itself. */
class DoctorTest {
  private static final String LOOPBACK = "ip link set lo up";

  @AutoClose final Commands verbs4j = new Commands();

  @Test
  void everySoftwareProviderPassesAMessage() throws Exception {
    Run run = inContainer(LOOPBACK, "doctor").succeeds();

    for (String provider : Commands.providers()) {
      assertThat(run.out())
          .anyMatch(line -> line.matches("ok +" + provider + " .* passed a message over loopback"));
    }
    assertThat(run.out()).anyMatch(line -> line.matches("ok +port 4791 +free.*"));
    assertThat(run.err()).isEmpty();
  }

  @Test
  void aHealthyMachineOnWhichRoceIsInUseGetsNoWarning() throws Exception {
    try (Network network = new Network()) {
      verbs4j.spawn(network.prefix(), "rping -s -d -a 127.0.0.1 --provider roce").port();
      List<String> user = new ArrayList<>(network.prefix());
      user.addAll(List.of("unshare", "--map-user=1000", "--map-group=1000"));

      Map<String, JsonNode> findings = findings(verbs4j.spawn(user, "doctor --json").succeeds());

      assertThat(findings.get("port 4791").get("level").asText()).isEqualTo("ok");
      assertThat(findings.values())
          .allMatch(finding -> finding.get("level").asText().matches("ok|note"));
    }
  }

  @Test
  void aCrampedContainerGetsAContainersRemedies() throws Exception {
    String cramped =
        " && ulimit -n 512 && ulimit -l 64 && mount -t tmpfs none /sys/class && mkdir -p /sys/class/infiniband/mlx5_0 /sys/class/infiniband_verbs/uverbs99";

    Map<String, JsonNode> findings =
        findings(inContainer(LOOPBACK + cramped, "doctor --json --provider iwarp").succeeds());

    assertThat(findings.get("kernel").get("detail").asText()).endsWith("in a container");
    assertWarning(findings.get("descriptors"), "at most 512", "--ulimit nofile");
    assertWarning(findings.get("locked memory"), "at most 64 KiB", "--ulimit memlock");
    assertWarning(findings.get("device files"), "uverbs99 is missing", "--device /dev/infiniband");
    assertThat(findings.values())
        .allMatch(finding ->
            finding.get("level").asText().equals("ok") == finding.get("remedy").isNull());
  }

  @Test
  void aJvmsOptionsAreChecked() throws Exception {
    String options =
        " && export JDK_JAVA_OPTIONS='-Xint -XX:ActiveProcessorCount=1 -Dverbs4j.ibverbs.librdmacm=libabsent.so'";

    Map<String, JsonNode> findings =
        findings(inContainer(LOOPBACK + options, "doctor --json --provider shm").succeeds());

    assertWarning(findings.get("jdk"), "no compiler", "-Xint");
    assertWarning(findings.get("processors"), "1 available", "--cpus 2");
    assertThat(findings.get("librdmacm").toString())
        .contains("libabsent.so does not load", "apt install");
  }

  @Test
  void withoutNativeAccessIwarpStillWorks() throws Exception {
    // The arguments are java, its flag for native access, and the rest.
    String deny = " && java=$1 && shift 2 && set -- \"$java\" --illegal-native-access=deny \"$@\"";

    Map<String, JsonNode> findings =
        findings(inContainer(LOOPBACK + deny, "doctor --json").succeeds());

    assertWarning(findings.get("native access"), "not enabled", "--enable-native-access");
    assertWarning(findings.get("shm"), "native access is denied", "another provider");
    assertThat(findings.get("iwarp").get("level").asText()).isEqualTo("ok");
  }

  @Test
  void aNamedProviderThatDoesNotWorkFailsIt() throws Exception {
    Run run = inContainer("true", "doctor --provider iwarp");

    assertThat(run.complaint()).isEqualTo("verbs4j doctor: not working: iwarp");
    assertThat(run.out())
        .anyMatch(line -> line.matches("failure +iwarp .*"))
        .anyMatch(line -> line.contains(LOOPBACK));
  }

  private static void assertWarning(JsonNode finding, String detail, String remedy) {
    assertThat(finding.get("level").asText()).as("%s", finding).isEqualTo("warning");
    assertThat(finding.get("detail").asText()).contains(detail);
    assertThat(finding.get("remedy").asText()).contains(remedy);
  }

  private static Map<String, JsonNode> findings(Run run) throws IOException {
    Map<String, JsonNode> findings = new LinkedHashMap<>();
    for (String line : run.out()) {
      JsonNode finding = new ObjectMapper().readTree(line);
      findings.put(finding.get("check").asText(), finding);
    }
    return findings;
  }

  private Run inContainer(String setUp, String line) throws IOException {
    Network.assumeAllowed();
    List<String> wrapper =
        new ArrayList<>(List.of("env", "unshare", "--user", "--map-root-user", "--net", "--mount"));
    wrapper.addAll(
        List.of("sh", "-c", "PATH=$PATH:/usr/sbin:/sbin; " + setUp + " && exec \"$@\"", "sh"));
    return verbs4j.spawn(wrapper, line);
  }
}
