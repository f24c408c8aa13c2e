package io.verbs4j.roce.io;

import io.verbs4j.Attribute;
import io.verbs4j.Attributes;
import io.verbs4j.PortSpace;
import io.verbs4j.QueuePairState;
import io.verbs4j.RdmaException;
import io.verbs4j.roce.engine.Exchange;
import io.verbs4j.soft.Timer;
import io.verbs4j.spi.ConnectionDriver;
import io.verbs4j.spi.ConnectionSink;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** What both ends of a managed connection share. Guarded by the control lock. */
abstract class RoceConnection implements ConnectionDriver {
  // Enough probes that a lossy network is not taken for a dead peer.
  private static final int PROBES_PER_PERIOD = 8;
  private static final Duration SHORTEST_INTERVAL = Duration.ofMillis(1);
  private static final Duration LONGEST_WAIT = Duration.ofDays(365);

  final RoceDevice device;
  final PortSpace space;
  @Nullable ConnectionSink sink;
  @Nullable Exchange exchange;
  private @Nullable Timer keepalive;
  // Counting timer turns, not time, keeps this process's own pauses from counting against the peer.
  private int silentTurns;

  RoceConnection(RoceDevice device, PortSpace space) {
    this.device = device;
    this.space = space;
  }

  static long nanos(Duration timeout) {
    return (timeout.compareTo(LONGEST_WAIT) < 0 ? timeout : LONGEST_WAIT).toNanos();
  }

  final void keepAlive(RoceEndpoint endpoint, Duration patience) {
    if (!patience.isZero()) {
      long interval = Math.max(SHORTEST_INTERVAL.toNanos(), nanos(patience) / PROBES_PER_PERIOD);
      keepalive = new Timer(device.reactor(), () -> probe(endpoint, patience, interval));
      keepalive.by(System.nanoTime() + interval);
    }
  }

  private void probe(RoceEndpoint endpoint, Duration patience, long interval) {
    synchronized (device.controlLock()) {
      if (keepalive == null || sink == null) {
        return;
      }
      silentTurns = endpoint.keepAlive() ? 0 : silentTurns + 1;
      if (silentTurns <= PROBES_PER_PERIOD) {
        keepalive.by(System.nanoTime() + interval);
      } else {
        String silence =
            endpoint.hasFailed()
                ? "its queue pair had failed, and heard nothing"
                : "the peer left probes unanswered";
        String problem = silence + " for " + patience.toMillis() + " ms";
        sink.disconnected(new RdmaException(RdmaException.Reason.PEER_LOST, problem));
      }
    }
  }

  @Override
  public final Attributes attributesFor(QueuePairState state) {
    Attributes own =
        Attributes.of(Attribute.QUEUE_KEY, Exchange.QUEUE_KEY).with(Attribute.SEND_SEQUENCE, 0);
    return exchange == null ? own : own.with(exchange.attributes());
  }

  @Override
  public void disconnect() {
    if (keepalive != null) {
      keepalive.cancel();
      keepalive = null;
    }
    if (exchange != null) {
      exchange.disconnect(System.nanoTime());
    }
  }

  @Override
  public final void close() {
    disconnect();
    sink = null;
    if (exchange != null) {
      exchange.close();
    }
  }
}
