package io.verbs4j.conformance.manager;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.Connection;
import io.verbs4j.ConnectionOptions;
import io.verbs4j.Listener;
import io.verbs4j.PortSpace;
import io.verbs4j.QueuePairState;
import io.verbs4j.conformance.harness.Pending;
import io.verbs4j.conformance.harness.Shape;
import java.net.InetSocketAddress;
import java.time.Duration;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A device goes on after its program has had no heap to spare for a while. */
@Tag("long")
class FullHeapTest extends ManagerConformance {
  private static final String LEAVER = "leaver";

  @SuppressWarnings("unused") // It only holds memory.
  private static volatile Object ballast;

  @Test
  void aDisconnectThatComesMeanwhileIsReportedAndTheListenerStillWorks() throws Exception {
    b = ends.victim("-Xmx32m", "-XX:+UseSerialGC").end();
    Duration full = a.call(side -> side.scaled(Duration.ofMillis(1500)));
    // Once beforehand, so that the JDK's own classes are not first used on a full heap.
    connect(LEAVER, Shape.DEFAULT);
    a.run(side -> side.get(LEAVER, Connection.class).close());
    b.run(side -> side.get(LEAVER, Connection.class).awaitDisconnect(side.patience()));
    connect(LEAVER, Shape.DEFAULT);
    InetSocketAddress address = listen();

    Pending<Void> filling = b.start(side -> fillTheHeap(full.toNanos()));
    a.run(side -> {
      Thread.sleep(full.dividedBy(2));
      side.get(LEAVER, Connection.class).close();
      Connection caller =
          side.device().newConnection(PortSpace.RELIABLE, ConnectionOptions.DEFAULT);
      side.put("caller", caller).resolve(address, side.patience());
      caller.startConnect(side.builder().build(), side.patience());
    });
    filling.get();

    b.run(side -> {
      assertThat(side.get(LEAVER, Connection.class).awaitDisconnect(side.patience())).isTrue();
      assertThat(side.queuePair(LEAVER).state()).isEqualTo(QueuePairState.ERROR);
    });
    a.run(side -> side.get("caller", Connection.class).close());
    Pending<Void> connecting =
        connecting(address, options -> options.withPrivateData(new byte[] {1}));
    b.run(side -> {
      var request = side.get(Listener.class).take(side.patience());
      if (request.privateData().length == 0 || request.privateData()[0] != 1) {
        request = side.get(Listener.class).take(side.patience());
      }
      side.put(request.accept(side.queuePair(), side.patience()));
    });
    connecting.get();
    exchange();
  }

  private static void fillTheHeap(long nanos) {
    long end = System.nanoTime() + nanos;
    try {
      for (int size = 1 << 16; System.nanoTime() - end < 0 || size > 1; ) {
        try {
          Object[] more = new Object[size];
          more[0] = ballast;
          ballast = more;
        } catch (OutOfMemoryError e) {
          size = Math.max(1, size / 4);
        }
      }
    } finally {
      ballast = null;
    }
  }
}
