package io.verbs4j.conformance.manager;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.verbs4j.AddressHandle;
import io.verbs4j.Connection;
import io.verbs4j.ConnectionEvent;
import io.verbs4j.ConnectionOptions;
import io.verbs4j.DatagramPeer;
import io.verbs4j.Feature;
import io.verbs4j.PortSpace;
import io.verbs4j.QueuePair;
import io.verbs4j.QueuePairState;
import io.verbs4j.QueuePairType;
import io.verbs4j.conformance.harness.Bytes;
import io.verbs4j.conformance.harness.End;
import io.verbs4j.conformance.harness.Needs;
import io.verbs4j.conformance.harness.Side;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Needs(Feature.MULTICAST)
class MulticastTest extends ManagerConformance {
  @Test
  @Tag(SELFTEST)
  void aDatagramReachesEachMemberUntilItLeaves() throws Exception {
    End third = ends.beside(b);
    InetAddress group = newGroup();
    for (End member : List.of(b, third)) {
      member.run(side -> {
        join(side, group, false);
        side.queuePair().postReceive(1, side.region(), 0, 64);
        side.queuePair().postReceive(2, side.region(), 64, 64);
      });
    }
    a.run(side -> join(side, group, true));

    a.run(MulticastTest::sendToTheGroup);
    for (End member : List.of(b, third)) {
      member.run(side -> {
        side.received(1);
        Bytes.assertFilled(side.region(), AddressHandle.HEADER_BYTES, 16, 5);
      });
    }

    third.run(side -> side.connection().leave(group));
    a.run(MulticastTest::sendToTheGroup);
    b.run(side -> side.received(2));
    third.run(side -> side.expectNothing(side.queuePair().receiveCompletions()));
  }

  @Test
  @Tag("OBJ-4")
  void aQueuePairClosesOnlyAfterLeavingItsGroups() throws Exception {
    InetAddress group = newGroup();
    a.run(side -> {
      join(side, group, false);
      assertThatIllegalStateException()
          .isThrownBy(side.queuePair()::close)
          .withMessageContaining("multicast");
      assertThat(side.queuePair().state()).isEqualTo(QueuePairState.READY_TO_SEND);

      side.connection().close();
      side.queuePair().close();
      assertThat(side.queuePair().isOpen()).isFalse();
    });
  }

  /** A group of the narrowest scope, which another run on this host is unlikely to be in. */
  private InetAddress newGroup() {
    assumeTrue(
        !(a.address() instanceof Inet6Address) || (a.isSoftware() && b.isSoftware()),
        "Linux's connection manager joins no IPv6 group on RoCE version 2");
    int number = new SplittableRandom().nextInt(1, 250 * 250);
    return InetAddress.ofLiteral(
        a.address() instanceof Inet6Address
            ? "ff12::" + Integer.toHexString(number)
            : "239.255." + number / 250 + "." + number % 250);
  }

  private static void join(Side side, InetAddress group, boolean sendOnly) throws Exception {
    QueuePair queuePair = side.put(side.builder().type(QueuePairType.UNRELIABLE_DATAGRAM).build());
    Connection connection =
        side.put(
            side.device()
                .newConnection(
                    PortSpace.DATAGRAM, ConnectionOptions.DEFAULT.withSource(side.anyPort())));
    connection.migrate(newChannel(side, Side.MAIN));
    connection.startResolveAddress(new InetSocketAddress(group, 0), side.patience());
    expect(side, ConnectionEvent.Type.ADDRESS_RESOLVED);
    connection.startJoin(group, queuePair, sendOnly, side.patience());
    side.put(expect(side, ConnectionEvent.Type.MULTICAST_JOIN).group());
  }

  private static void sendToTheGroup(Side side) throws Exception {
    DatagramPeer group = side.get(DatagramPeer.class);
    Bytes.fill(side.region(), 0, 16, 5);
    side.queuePair()
        .postSendTo(
            3,
            side.region(),
            0,
            16,
            side.domain().newAddressHandle(group.path()),
            group.queuePairNumber(),
            group.queueKey());
    side.sent(3);
  }
}
