package io.verbs4j.via;

import static io.verbs4j.via.Reliability.RELIABLE_DELIVERY;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** What disconnecting says about the sends that were done before. */
class LeavingTest extends TwoEnds {
  @Test
  void disconnectingOnAnInterruptedThreadDeliversAndKeepsTheFlag() throws Exception {
    connect(RELIABLE_DELIVERY);
    End.Buffer data = a.buffer(512);
    End.Buffer target = b.buffer(512);
    List<Descriptor> receives = Stream.generate(() -> b.receive(target)).limit(20).toList();
    receives.forEach(_ -> assertThat(a.run(a.descriptor(data))).isZero());

    Thread.currentThread().interrupt();
    ReturnCode code = Vip.disconnect(a.vi);

    assertThat(Thread.interrupted()).isTrue();
    End.ok(code);
    receives.forEach(_ -> assertThat(End.faults(b.received())).isZero());
  }

  @Test
  void disconnectingSaysSoIfThePeerWentWithoutASend() throws Exception {
    connect(RELIABLE_DELIVERY);

    // The lock keeps A from learning of the end before it has sent and begun to leave.
    ViConnection leaving;
    try (var _ = a.nic.hold();
        var _ = b.nic.hold()) {
      leaving = a.vi.link;
      b.vi.link.abort("it has crashed");
      a.send(a.buffer(8));
      a.vi.leave();
    }

    assertThat(leaving.awaitClosed()).isFalse();
  }
}
