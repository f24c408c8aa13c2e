package io.verbs4j.roce.io;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.DeviceOptions;
import io.verbs4j.QueuePairAddress;
import io.verbs4j.Rdma;
import io.verbs4j.RemoteRegion;
import io.verbs4j.harness.Jvm;
import io.verbs4j.harness.Network;
import java.net.InetSocketAddress;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Two network namespaces, with a JVM in each. */
class TwoHostsTest {
  private static final List<String> NATIVE = List.of("--enable-native-access=ALL-UNNAMED");
  private static final String LEFT = "192.0.2.1";
  private static final String RIGHT = "192.0.2.2";

  // Of the JVM in a namespace.
  private static ByHandEnd end;

  @Test
  void devicesThatWereOpenedForEachOtherConnectByHand() throws Exception {
    try (Network here = new Network();
        Network there = here.neighbour(LEFT, RIGHT);
        Jvm left = new Jvm(here.prefix(), NATIVE);
        Jvm right = new Jvm(there.prefix(), NATIVE)) {
      byte[] leftAddress = left.call(() -> openFor(RIGHT));
      byte[] rightAddress = right.call(() -> openFor(LEFT));
      assertThat(hostOf(leftAddress)).isEqualTo(LEFT);

      left.run(() -> end.pair().connect(QueuePairAddress.decode(rightAddress)));
      right.run(() -> end.pair().connect(QueuePairAddress.decode(leftAddress)));
      byte[] region = right.call(() -> end.memory().remote().encode());
      left.run(() -> end.writeAndReadBack(RemoteRegion.decode(region)));

      // Any number of processes can still open a device for a peer on their own host.
      assertThat(hostOf(left.call(() -> openFor(LEFT)))).startsWith("127.");
    }
  }

  private static byte[] openFor(String peer) throws Exception {
    DeviceOptions options = DeviceOptions.DEFAULT.withProviders("roce");
    end = ByHandEnd.on(Rdma.deviceFor(new InetSocketAddress(peer, 0), options));
    return end.pair().address().encode();
  }

  private static String hostOf(byte[] address) {
    return QueuePairAddress.decode(address).gid().toAddress().getHostAddress();
  }
}
