package io.verbs4j.linux;

import static io.verbs4j.linux.Checks.assertAllocatesNothing;
import static io.verbs4j.linux.Checks.assertErrno;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.DatagramPacket;
import java.net.DatagramSocket;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.util.concurrent.ThreadLocalRandom;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@EnabledOnOs(OS.LINUX)
@ExtendWith(LeakCheck.class)
class UdpSocketTest {
  private static final int PORT = 24_791;
  private static final long MAPPED = 0xFFFF_0000_0000L;

  private final int host = 0x7F00_0000 | ThreadLocalRandom.current().nextInt(1 << 16, 0xFF_0000);
  private int loopback;
  private UdpSocket socket;
  private OutgoingDatagrams outgoing;
  private IncomingDatagrams incoming;

  // The JDK keeps one descriptor for good from its first socket on.
  @BeforeAll
  static void startTheJdksNetworking() throws IOException {
    new DatagramSocket(null).close();
  }

  @BeforeEach
  void open() throws IOException {
    loopback = NetworkInterface.getByInetAddress(InetAddress.ofLiteral("127.0.0.1")).getIndex();
    socket = UdpSocket.bind(address(host), PORT, loopback, true);
    outgoing = new OutgoingDatagrams();
    incoming = new IncomingDatagrams();
  }

  @AfterEach
  void close() {
    socket.close();
    outgoing.close();
    incoming.close();
  }

  @Test
  void aRunReachesAnOrdinarySocketAsSeparateDatagrams() throws IOException {
    try (DatagramSocket peer = new DatagramSocket(0, address(host))) {
      peer.setSoTimeout(10_000);
      outgoing.memory().set(JAVA_BYTE, 200, (byte) 7);
      add(host, peer.getLocalPort(), 250, 100);
      assertThat(outgoing.send(socket)).isZero();

      DatagramPacket packet = new DatagramPacket(new byte[300], 300);
      for (int length : new int[] {100, 100, 50}) {
        peer.receive(packet);
        assertThat(packet.getLength()).isEqualTo(length);
      }
      assertThat(packet.getData()[0]).isEqualTo((byte) 7);
    }
  }

  @Test
  void runsArriveWholeWithTheirSenderAndIpFields() {
    add(host, PORT, 250, 100);
    add(host, PORT, 30, 30);
    outgoing.send(socket);

    assertThat(awaitRuns(socket, 1)).isEqualTo(1);
    assertThat(incoming.length(0)).isEqualTo(250);
    assertThat(incoming.datagramLength(0)).isEqualTo(100);
    assertThat(incoming.sourceLow(0)).isEqualTo(MAPPED | host);
    assertThat(incoming.sourcePort(0)).isEqualTo(PORT);
    assertThat(incoming.trafficClass(0)).isEqualTo(0xA2);
    assertThat(incoming.hopLimit(0)).isEqualTo(9);
    assertThat(awaitRuns(socket, 8)).isEqualTo(1);
    assertThat(incoming.datagramLength(0)).isEqualTo(30);
    assertThat(incoming.receive(socket, 8)).isZero();
  }

  @ParameterizedTest
  @CsvSource({"2, 64, 30", "2, 64, 250", "0, 64, 30", "2, 9, 30", "2, 9, 250"})
  void theUsualIpFieldsArriveAsOthersDo(int trafficClass, int hopLimit, int length) {
    add(host, PORT, 250, 100);
    outgoing.send(socket);
    awaitRuns(socket, 1);

    outgoing.memory().set(JAVA_BYTE, 300, (byte) 7);
    outgoing.addRun(socket, 0, MAPPED | host, PORT, trafficClass, hopLimit);
    outgoing.setExtent(300, length, 100);

    assertThat(outgoing.send(socket)).isZero();
    assertThat(awaitRuns(socket, 1)).isOne();
    assertThat(incoming.memory().get(JAVA_BYTE, 0)).isEqualTo((byte) 7);
    assertThat(incoming.length(0)).isEqualTo(length);
    assertThat(incoming.datagramLength(0)).isEqualTo(Math.min(100, length));
    assertThat(incoming.trafficClass(0)).isEqualTo(trafficClass);
    assertThat(incoming.hopLimit(0)).isEqualTo(hopLimit);
  }

  @Test
  void aLoneDatagramThatIsRefusedSaysWhy() {
    outgoing.addRun(socket, 0, MAPPED | host, 0, 2, 64);
    outgoing.setExtent(0, 10, 10);

    assertThat(outgoing.send(socket)).isOne();
    assertThat(outgoing.errno()).isEqualTo(Errno.EINVAL);
  }

  @Test
  void aRefusedRunDoesNotHoldUpTheNext() {
    add(host, 0, 10, 10);
    add(host, PORT, 20, 20);

    assertThat(outgoing.send(socket)).isEqualTo(1);
    assertThat(outgoing.errno()).isEqualTo(Errno.EINVAL);
    awaitRuns(socket, 8);
    assertThat(incoming.length(0)).isEqualTo(20);
  }

  @Test
  void everyMemberOfAGroupGetsItsDatagrams() throws IOException {
    int group = 0xEF00_0000 | (host & 0xFF_FFFF);
    try (UdpSocket first = socket.bindGroup(address(group), PORT);
        UdpSocket second = socket.bindGroup(address(group), PORT)) {
      outgoing.addRun(socket, 0, MAPPED | Integer.toUnsignedLong(group), PORT, 2, 64);
      outgoing.setExtent(0, 12, 12);
      outgoing.send(socket);

      assertThat(awaitRuns(first, 8)).isEqualTo(1);
      assertThat(awaitRuns(second, 8)).isEqualTo(1);
      assertThat(incoming.hopLimit(0)).isEqualTo(64);
    }
  }

  @Test
  void anAddressHasOneOwner() {
    assertErrno(Errno.EADDRINUSE, () -> UdpSocket.bind(address(host), PORT, loopback, true));
  }

  @Test
  void sendingAndReceivingAllocateNothing() throws Throwable {
    assertAllocatesNothing(() -> {
      add(host, PORT, 250, 100);
      outgoing.send(socket);
      awaitRuns(socket, 8);
      incoming.receive(socket, 8);
      outgoing.addRun(socket, 0, MAPPED | host, PORT, 2, 64);
      outgoing.setExtent(0, 10, 10);
      outgoing.send(socket);
      awaitRuns(socket, 1);
    });
  }

  private void add(int to, int port, int length, int datagramLength) {
    outgoing.addRun(socket, 0, MAPPED | Integer.toUnsignedLong(to), port, 0xA2, 9);
    outgoing.setExtent(0, length, datagramLength);
  }

  private int awaitRuns(UdpSocket at, int limit) {
    long deadline = System.nanoTime() + 10_000_000_000L;
    int runs;
    do {
      runs = incoming.receive(at, limit);
    } while (runs == 0 && deadline - System.nanoTime() > 0);
    return runs;
  }

  private static InetAddress address(int bits) throws IOException {
    return InetAddress.getByAddress(
        new byte[] {(byte) (bits >> 24), (byte) (bits >> 16), (byte) (bits >> 8), (byte) bits});
  }
}
