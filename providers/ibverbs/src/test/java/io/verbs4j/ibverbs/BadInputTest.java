package io.verbs4j.ibverbs;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.verbs4j.AddressPath;
import io.verbs4j.DeviceInfo;
import io.verbs4j.ProviderInfo;
import io.verbs4j.QueuePair;
import io.verbs4j.Rdma;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Each thing that can be missing gets a message with the remedy. */
class BadInputTest extends MockNic {
  /** A library is loaded once, so those cases need a JVM of their own. */
  public static void main(String[] args) {
    Rdma.provider("ibverbs").problems().forEach(System.out::println);
    if (Boolean.getBoolean("listen")) {
      var anywhere = new InetSocketAddress(0);
      System.out.println(catchThrowable(() -> Rdma.listen(anywhere, IBVERBS)).getMessage());
    }
  }

  private static String problemsWith(String... options) throws Exception {
    ProcessBuilder builder =
        new ProcessBuilder(
            Path.of(System.getProperty("java.home"), "bin", "java").toString(),
            "-cp",
            System.getProperty("java.class.path"),
            BadInputTest.class.getName());
    builder.command().addAll(1, List.of(options));
    Process process = builder.redirectError(ProcessBuilder.Redirect.INHERIT).start();
    try {
      String output = new String(process.getInputStream().readAllBytes(), UTF_8);
      assertThat(process.waitFor()).isZero();
      return output;
    } finally {
      process.destroyForcibly();
    }
  }

  private static String problemsWithLibrary(String file) throws Exception {
    return problemsWith(
        "--enable-native-access=ALL-UNNAMED", "-Dverbs4j.ibverbs.libibverbs=" + file);
  }

  @Test
  @Tag("F-4")
  void aMissingLibraryNamesItsPackages() throws Exception {
    assertThat(problemsWithLibrary("libabsent.so.1"))
        .contains("cannot load libabsent.so.1", "install rdma-core", "libibverbs1");
  }

  @Test
  void aLibraryWithoutAFunctionNamesTheReleaseToInstall() throws Exception {
    assertThat(problemsWithLibrary("libm.so.6")).contains("lacks ibv_", "rdma-core 32 or newer");
  }

  @Test
  @Tag("F-4")
  void deniedNativeAccessNamesTheFlag() throws Exception {
    assertThat(problemsWith("--illegal-native-access=deny"))
        .contains("--enable-native-access=ALL-UNNAMED");
  }

  @Test
  void aKernelWithoutRdmaNamesTheModule() {
    set("device_count", -1);

    assertThatThrownBy(() -> Rdma.open(IBVERBS)).hasMessageContaining("modprobe ib_uverbs");
  }

  @Test
  void noDeviceNamesWhatToCheck() {
    set("device_count", 0);

    assertThatThrownBy(() -> Rdma.open(IBVERBS))
        .hasMessageContainingAll("no RDMA device", "ibverbs-providers", "/dev/infiniband");
  }

  @Test
  void aDeviceThatCannotBeOpenedIsPassedOverWithTheReason() {
    ProviderInfo provider = Rdma.provider("ibverbs");

    assertThat(provider.devices()).map(DeviceInfo::name).containsExactly("efa0", "nic0");
    assertThat(provider.problems())
        .singleElement()
        .asString()
        .contains("locked0", "/dev/infiniband/uverbs");
  }

  @Test
  void aPortThatIsDownIsNamed() throws Exception {
    QueuePair queuePair = builder().port(2).build();
    AddressPath path = AddressPath.to(queuePair.address().gid()).withPort(2);

    assertThatThrownBy(() -> queuePair.connect(queuePair.address()))
        .hasMessageContainingAll("port 2 of nic0 is down", "cable");
    assertThatThrownBy(() -> nic.defaultDomain().newAddressHandle(path))
        .hasMessageContainingAll("port 2 of nic0 is down", "cable");
  }

  @Test
  void withoutLibrdmacmADeviceConnectsOnlyByHand() throws Exception {
    assertThat(
            problemsWith(
                "--enable-native-access=ALL-UNNAMED",
                "-Dlisten=true",
                "-Dverbs4j.ibverbs.libibverbs=" + System.getProperty("verbs4j.ibverbs.libibverbs"),
                "-Dverbs4j.ibverbs.libmlx5=" + System.getProperty("verbs4j.ibverbs.libmlx5"),
                "-Dverbs4j.ibverbs.librdmacm=librdmacm-absent.so"))
        .contains("connects only by hand", "librdmacm1");
  }

  @Test
  void aDeviceThatLibrdmacmDoesNotOfferConnectsOnlyByHand() {
    assertThatThrownBy(() -> nic.listen(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0)))
        .hasMessageContainingAll("connects only by hand", "rdma_ucm");
  }
}
