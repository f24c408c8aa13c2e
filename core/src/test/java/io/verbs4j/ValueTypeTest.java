package io.verbs4j;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIndexOutOfBoundsException;

import io.verbs4j.support.HostPort;
import io.verbs4j.waiting.Deadline;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.Duration;
import java.util.Arrays;
import java.util.HexFormat;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ValueTypeTest {
  private static final RemoteRegion REGION =
      new RemoteRegion(0x8102_0304_0506_0708L, 0xF1F2_F3F4, 5L << 30);
  private static final byte[] ENCODED =
      HexFormat.of().parseHex("01" + "8102030405060708" + "f1f2f3f4" + "0000000140000000");

  @ParameterizedTest
  @CsvSource({
    "192.0.2.200, 0000:0000:0000:0000:0000:ffff:c000:02c8",
    "fe80::1:2, fe80:0000:0000:0000:0000:0000:0001:0002"
  })
  void aGidIsAnIpAddressAsRoceMapsIt(String literal, String text) {
    InetAddress address = InetAddress.ofLiteral(literal);
    Gid gid = Gid.of(address);

    assertThat(gid).hasToString(text).isEqualTo(Gid.of(gid.toBytes()));
    assertThat(gid.toAddress()).isEqualTo(address);
  }

  @ParameterizedTest
  @CsvSource({
    "127.0.0.1, 127.0.0.1:80",
    "::1, [::1]:80",
    "::, [::]:80",
    "2001:db8::, [2001:db8::]:80",
    "2001:db8:0:1:0:0:0:10, [2001:db8:0:1::10]:80"
  })
  void anAddressReadsAsPeopleWriteIt(String literal, String text) {
    assertThat(HostPort.text(new InetSocketAddress(InetAddress.ofLiteral(literal), 80)))
        .isEqualTo(text);
  }

  @Test
  void aRemoteRegionIsBigEndianWhateverTheBufferAndIgnoresPadding() {
    ByteBuffer padded = ByteBuffer.wrap(Arrays.copyOf(ENCODED, 56)).order(ByteOrder.LITTLE_ENDIAN);

    assertThat(REGION.encode()).isEqualTo(ENCODED);
    assertThat(RemoteRegion.decode(padded)).isEqualTo(REGION);
    assertThat(padded.position()).isEqualTo(RemoteRegion.ENCODED_BYTES);
  }

  @Test
  void aSliceOfARemoteRegionKeepsTheKeyAndStaysWithinIt() {
    assertThat(REGION.slice(4L << 30, 8))
        .isEqualTo(new RemoteRegion(0x8102_0305_0506_0708L, 0xF1F2_F3F4, 8));
    assertThatIndexOutOfBoundsException().isThrownBy(() -> REGION.slice(5L << 30, 1));
  }

  @Test
  void whatIsNotARemoteRegionIsRefused() {
    byte[] negative = ENCODED.clone();
    negative[13] = -1;

    assertThatIllegalArgumentException()
        .isThrownBy(() -> RemoteRegion.decode(Arrays.copyOf(ENCODED, 20)))
        .withMessageContaining("21 bytes, not 20");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> RemoteRegion.decode(new byte[56]))
        .withMessageContaining("version 0");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> RemoteRegion.decode(negative))
        .withMessageContaining("length");
  }

  @Test
  void aQueuePairAddressIsBigEndianAndWhatIsNotOneIsRefused() {
    var address = new QueuePairAddress(new Gid(-2, 3), 4, 0xABCDEF, 6, 1024);
    byte[] encoded =
        HexFormat.of()
            .parseHex("01fffffffffffffffe0000000000000003" + "0000000400abcdef0000000600000400");
    ByteBuffer padded = ByteBuffer.wrap(Arrays.copyOf(encoded, 56)).order(ByteOrder.LITTLE_ENDIAN);

    assertThat(address.encode()).isEqualTo(encoded);
    assertThat(QueuePairAddress.decode(padded)).isEqualTo(address);
    assertThat(padded.position()).isEqualTo(QueuePairAddress.ENCODED_BYTES);
    assertThatIllegalArgumentException()
        .isThrownBy(() -> QueuePairAddress.decode(Arrays.copyOf(encoded, 32)))
        .withMessageContaining("33 bytes, not 32");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> QueuePairAddress.decode(new byte[33]))
        .withMessageContaining("version 0");
  }

  @Test
  void aQueuePairAddressCarriesTheReadDepthInAsManyBytes() {
    var without = new QueuePairAddress(new Gid(-2, 3), 0xC004, 0xABCDEF, 6, 1024);
    QueuePairAddress address = without.withResponderResources(200);
    byte[] encoded =
        HexFormat.of()
            .parseHex("02fffffffffffffffe0000000000000003" + "00c8c00400abcdef0000000600000400");

    assertThat(address.encode()).isEqualTo(encoded);
    assertThat(QueuePairAddress.decode(encoded).responderResources()).isEqualTo(200);
    assertThat(QueuePairAddress.decode(encoded).lid()).isEqualTo(0xC004);
    assertThat(QueuePairAddress.decode(without.encode()).responderResources()).isOne();
  }

  @Test
  void connectionOptionsSurviveLaterChangesAndKeepTheirOwnBytes() {
    byte[] data = {1, 2};
    InetSocketAddress source = new InetSocketAddress(InetAddress.getLoopbackAddress(), 9);
    ConnectionOptions options =
        ConnectionOptions.DEFAULT
            .withPrivateData(data)
            .withInitiatorDepth(1)
            .withResponderResources(2)
            .withRetryCount(3)
            .withRnrRetryCount(4)
            .withRnrTimer(Duration.ofMillis(1))
            .withAckTimeout(Duration.ofMillis(1))
            .withKeepalive(Duration.ofSeconds(5))
            .withTypeOfService(6)
            .withSource(source)
            .withManualTransitions(true);
    data[0] = 9;
    options.privateData()[1] = 9;

    assertThat(options.privateData()).containsExactly(1, 2);
    assertThat(options.rnrTimer()).isEqualTo(Duration.ofNanos(1_280_000));
    assertThat(options.ackTimeout()).isEqualTo(Duration.ofNanos(1_048_576));
    assertThat(options.withTypeOfService(6))
        .usingRecursiveComparison()
        .isEqualTo(options)
        .isNotEqualTo(ConnectionOptions.DEFAULT);
  }

  @Test
  void aPathSurvivesLaterChanges() {
    AddressPath path =
        AddressPath.to(new Gid(1, 2))
            .withLid(3)
            .withPort(4)
            .withGidIndex(5)
            .withHopLimit(6)
            .withTrafficClass(7)
            .withFlowLabel(8)
            .withServiceLevel(9)
            .withPathBits(10)
            .withStaticRate(11);

    assertThat(path.withLid(3)).isEqualTo(path).hasSameHashCodeAs(path);
    assertThat(path.withLid(4)).isNotEqualTo(path);
    assertThat(path)
        .extracting("lid", "port", "gidIndex", "hopLimit", "trafficClass", "flowLabel")
        .containsExactly(3, 4, 5, 6, 7, 8);
  }

  @Test
  void waitingForEverDoesNotOverflowAndANegativeTimeoutIsRefused() {
    assertThat(Deadline.left(Deadline.after(Rdma.FOREVER))).isGreaterThan(Duration.ofDays(36_500));
    assertThatIllegalArgumentException().isThrownBy(() -> Deadline.after(Duration.ofNanos(-1)));
  }

  @Test
  void deviceOptionsThatWereBuiltAlikeAreEqual() {
    DeviceOptions options =
        DeviceOptions.DEFAULT.withProviders("shm").withSetting("shm.users", "b");

    assertThat(DeviceOptions.DEFAULT.withSetting("shm.users", "b").withProviders("shm"))
        .isEqualTo(options)
        .hasSameHashCodeAs(options)
        .isNotEqualTo(options.withSetting("shm.users", "c"))
        .isNotEqualTo(options.withSource(InetAddress.getLoopbackAddress()));
  }
}
