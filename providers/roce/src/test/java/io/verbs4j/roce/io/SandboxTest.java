package io.verbs4j.roce.io;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.DeviceOptions;
import io.verbs4j.Gid;
import io.verbs4j.Rdma;
import io.verbs4j.harness.CCompiler;
import io.verbs4j.harness.Jvm;
import io.verbs4j.linux.CFunction;
import io.verbs4j.linux.ErrnoException;
import io.verbs4j.linux.OutgoingDatagrams;
import io.verbs4j.linux.UdpSocket;
import java.lang.foreign.Arena;
import java.net.DatagramPacket;
import java.net.DatagramSocket;
import java.net.InetAddress;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Kernels such as gVisor and qemu-user, which refuse or ignore parts of Linux's UDP. */
class SandboxTest {
  private static final DeviceOptions ROCE = DeviceOptions.DEFAULT.withProviders("roce");
  private static Jvm sandbox;

  @BeforeAll
  static void start() throws Exception {
    CCompiler.needsHeaders("libc6-dev", "dlfcn.h");
    Path library = CCompiler.sharedLibrary("libsandbox.so", "src/test/c/sandbox.c");
    sandbox =
        new Jvm(
            List.of("env", "LD_PRELOAD=" + library), List.of("--enable-native-access=ALL-UNNAMED"));
  }

  @AfterAll
  static void stop() throws Exception {
    if (sandbox != null) {
      sandbox.close();
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "refused-options",
        "ignored-segments",
        "refused-segments",
        "unreported-joins",
        "no-batches"
      })
  void longMessagesArriveAndNoPacketIsSpoiledDespite(String fault) throws Exception {
    sandbox.run(() -> {
      choose(fault);
      try (ByHandEnd near = ByHandEnd.on(Rdma.open(ROCE));
          ByHandEnd far = ByHandEnd.on(Rdma.open(ROCE))) {
        near.connect(far);

        near.writeAndReadBack(far.memory().remote());

        for (ByHandEnd end : List.of(near, far)) {
          assertThat(end.device().counters())
              .containsEntry("dropped_malformed", 0L)
              .containsEntry("dropped_corrupt", 0L)
              .containsEntry("sends_refused", 0L);
        }
      }
    });
  }

  @Test
  void aPacketLeavesWithoutAHopLimitThatCannotBeSet() throws Exception {
    sandbox.run(() -> {
      choose("refused-fields");
      InetAddress host = InetAddress.ofLiteral("127.0.0.1");
      Gid gid = Gid.of(host);
      try (UdpSocket socket = UdpSocket.bind(host, 0, 0, true);
          OutgoingDatagrams outgoing = new OutgoingDatagrams();
          DatagramSocket peer = new DatagramSocket(0, host)) {
        outgoing.addRun(socket, gid.high(), gid.low(), peer.getLocalPort(), 0, 5);
        outgoing.setExtent(0, 3, 3);

        assertThat(outgoing.send(socket)).isZero();

        DatagramPacket packet = new DatagramPacket(new byte[8], 8);
        peer.setSoTimeout((int) RawPeer.PATIENCE.toMillis());
        peer.receive(packet);
        assertThat(packet.getLength()).isEqualTo(3);
      }
    });
  }

  private static void choose(String fault) throws ErrnoException {
    try (Arena arena = Arena.ofConfined()) {
      new CFunction("setenv")
          .check(arena.allocateFrom("FAULTS").address(), arena.allocateFrom(fault).address(), 1);
    }
  }
}
