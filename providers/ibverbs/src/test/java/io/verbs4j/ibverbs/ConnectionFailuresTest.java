package io.verbs4j.ibverbs;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.ConnectionEvent;
import io.verbs4j.PortSpace;
import io.verbs4j.RdmaException;
import io.verbs4j.spi.PeerOffer;
import io.verbs4j.support.Rejections;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import org.junit.jupiter.api.Test;

class ConnectionFailuresTest {
  @Test
  void aRejectionForTheMtuSaysSoAndIsNotTakenForTheProgramsAnswer() {
    InetSocketAddress peer = new InetSocketAddress(InetAddress.ofLiteral("192.0.2.2"), 7471);
    ManagerEvent event =
        new ManagerEvent(
            1, ConnectionEvent.Type.REJECTED, 26, new PeerOffer(new byte[148], 0, 0), null, 0);

    RdmaException failure = ConnectionFailures.of(null, PortSpace.RELIABLE, event, peer, false);

    assertThat(failure).hasMessageStartingWith("192.0.2.2:7471 refuses this end's MTU; ");
    assertThat(Rejections.isByDevice(failure.status())).isTrue();
  }
}
