package io.verbs4j.cli.doctor;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.cli.doctor.Finding.Level;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/** Hosts that the tests do not run on, as the files that they would show. */
class KernelChecksTest {
  @TempDir Path root;

  @Test
  void lockedMemoryMattersOnlyWithANic() throws IOException {
    write(
        "proc/self/limits",
        "Max locked memory         8388608              unlimited            bytes");
    assertThat(checks().lockedMemory().level()).isEqualTo(Level.NOTE);

    write("sys/class/infiniband/mlx5_0", "");

    assertThat(checks().lockedMemory().level()).isEqualTo(Level.WARNING);
    assertThat(checks().lockedMemory().detail()).startsWith("at most 8 MiB");
    assertThat(checks().lockedMemory().remedy()).contains("limits.conf");
  }

  @Test
  void theCapabilityToLockCountsOnlyInTheFirstUserNamespace() throws IOException {
    write(
        "proc/self/limits",
        "Max locked memory         65536                65536                bytes");
    write("proc/self/status", "CapEff:\t0000000000004000");
    write("proc/self/uid_map", "         0          0 4294967295");
    assertThat(checks().lockedMemory().level()).isEqualTo(Level.OK);

    write("proc/self/uid_map", "         0       1000          1");

    assertThat(checks().lockedMemory().remedy()).contains("--ulimit memlock");
  }

  @Test
  void eachMissingStepToADeviceIsNamedInTurn() throws IOException {
    assertThat(checks().deviceFiles().level()).isEqualTo(Level.NOTE);
    write("sys/class/infiniband/mlx5_0", "");
    write("sys/class/infiniband_verbs/abi_version", "6");
    assertThat(checks().deviceFiles().remedy()).isEqualTo("modprobe ib_uverbs");
    write("sys/class/infiniband_verbs/uverbs0", "");
    assertThat(checks().deviceFiles().detail()).isEqualTo("/dev/infiniband/uverbs0 is missing");
    write("dev/infiniband/uverbs0", "");
    assertThat(checks().deviceFiles().detail()).isEqualTo("/dev/infiniband/rdma_cm is missing");
    write("dev/infiniband/rdma_cm", "");
    assertThat(checks().deviceFiles()).isEqualTo(Finding.ok("device files", "usable for mlx5_0"));
  }

  @Test
  void aContainersSocketBuffersAreSetOnTheHost() throws IOException {
    assertThat(checks().socketBuffers(4 << 20, 4 << 20).level()).isEqualTo(Level.OK);
    assertThat(checks().socketBuffers(212_992, 4 << 20).remedy()).startsWith("sysctl");

    write(".dockerenv", "");

    assertThat(checks().socketBuffers(4 << 20, 212_992).remedy()).startsWith("on the host, sysctl");
  }

  @Test
  @EnabledOnOs(
      value = OS.LINUX,
      architectures = {"amd64", "aarch64"})
  void theHoldersOfRocesPortAreNamed() throws IOException {
    write("proc/net/udp", " 7: 0100007F:0035 0100007F:12B7 01 00000000:00000000");
    assertThat(checks().rocePort().level()).isEqualTo(Level.OK);

    write("proc/net/udp", " 7: 0200007F:12B7 00000000:0000 07 00000000:00000000");
    write(
        "proc/net/udp6",
        " 7: 00000000000000000000000001000000:12B7 00000000000000000000000000000000:0000 07");

    assertThat(checks().rocePort().detail()).contains("taken on 127.0.0.2, ::1,");
  }

  @Test
  @EnabledOnOs(
      value = OS.LINUX,
      architectures = {"amd64", "aarch64"})
  void onlyAHolderOfEveryAddressIsAWarningAndOnlyForThoseWhoWantRoce() throws IOException {
    KernelChecks forRoce = new KernelChecks(new Host(root), true);
    write("proc/net/udp", " 7: 0403C87F:12B7 00000000:0000 07");
    assertThat(forRoce.rocePort().level()).isEqualTo(Level.OK);

    write("proc/net/udp", " 7: 010200C0:12B7 00000000:0000 07");
    assertThat(forRoce.rocePort().level()).isEqualTo(Level.NOTE);

    write("proc/net/udp", " 7: 00000000:12B7 00000000:0000 07");
    assertThat(forRoce.rocePort().level()).isEqualTo(Level.WARNING);
    assertThat(checks().rocePort().level()).isEqualTo(Level.NOTE);
  }

  @Test
  void linuxsUsualSocketBuffersAreAWarningOnlyForThoseWhoWantRoce() {
    assertThat(checks().socketBuffers(212_992, 212_992).level()).isEqualTo(Level.NOTE);
    assertThat(new KernelChecks(new Host(root), true).socketBuffers(212_992, 212_992).level())
        .isEqualTo(Level.WARNING);
  }

  @Test
  void aConnectXWithRoceOnIsAWarningForThoseWhoWantRoce() throws IOException {
    writePort("mlx5_0", "4: ACTIVE", "RoCE v2");
    write(
        "sys/class/infiniband/mlx5_0/device/uevent",
        "DRIVER=mlx5_core\nPCI_SLOT_NAME=0000:06:00.0");

    assertThat(roceNics(false)).extracting(Finding::level).containsExactly(Level.NOTE);
    Finding finding = roceNics(true).getFirst();
    assertThat(finding.level()).isEqualTo(Level.WARNING);
    assertThat(finding.detail()).contains("mlx5_0", "takes UDP port 4791", "nothing on eth2");
    assertThat(finding.remedy())
        .contains("ibverbs", "verbs4j.roce.port", "pci/0000:06:00.0 name enable_roce value false");
  }

  @Test
  void anotherMakersNicGetsNoCommandForAConnectX() throws IOException {
    writePort("bnxt_re0", "4: ACTIVE", "RoCE v2");
    write(
        "sys/class/infiniband/bnxt_re0/device/uevent",
        "DRIVER=bnxt_en\nPCI_SLOT_NAME=0000:06:00.0");

    assertThat(roceNics(true).getFirst().remedy()).contains("ibverbs").doesNotContain("devlink");
  }

  @Test
  void devicesThatLeaveRocesPacketsToTheKernelAreNotMentioned() throws IOException {
    writePort("mlx5_0", "4: ACTIVE", "IB/RoCE v1");
    writePort("mlx5_1", "1: DOWN", "RoCE v2");
    write("sys/class/infiniband/mlx5_2/ports/1/state", "4: ACTIVE");
    writePort("rxe0", "4: ACTIVE", "RoCE v2");
    write("sys/class/infiniband/rxe0/parent", "eth2");

    assertThat(roceNics(true)).isEmpty();
  }

  private List<Finding> roceNics(boolean wanted) {
    return new RoceNicCheck(new Host(root)).findings(wanted);
  }

  private void writePort(String device, String state, String gidType) throws IOException {
    String port = "sys/class/infiniband/" + device + "/ports/1/";
    write(port + "state", state);
    write(port + "gid_attrs/types/1", gidType);
    write(port + "gid_attrs/ndevs/1", "eth2");
  }

  private KernelChecks checks() {
    return new KernelChecks(new Host(root), false);
  }

  private void write(String file, String line) throws IOException {
    Files.createDirectories(root.resolve(file).getParent());
    Files.writeString(root.resolve(file), line + "\n");
  }
}
