package io.verbs4j.conformance.harness;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.verbs4j.ConnectionOptions;
import io.verbs4j.ConnectionRequest;
import io.verbs4j.Feature;
import io.verbs4j.Listener;
import io.verbs4j.QueuePairAddress;
import io.verbs4j.QueuePairType;
import java.net.InetSocketAddress;
import org.junit.jupiter.api.ClassTemplate;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.extension.ExtendWith;

/**
 * The base of every conformance test. A test has two ends, and runs in each {@link Arrangement}.
 *
 * {@snippet :
 * connect();
 * b.run(side -> side.queuePair().postReceive(1, side.region(), 0, 64));
 * a.run(side -> side.queuePair().postSend(2, side.region(), 0, 8));
 * assertThat(b.call(side -> side.received(1)).length()).isEqualTo(8);
 * }
 */
@ClassTemplate
@ExtendWith(ArrangementExtension.class)
@Tag(Conformance.TAG)
public abstract class Conformance {
  /** The tag by which {@link Suite} finds the tests. */
  public static final String TAG = "conformance";

  /**
   * The tag of the tests that {@code verbs4j selftest} runs. Such a test is quick, starts no
   * victim, and registers less than 8 MiB at each end.
   */
  public static final String SELFTEST = "selftest";

  protected Ends ends;

  /** The end that connects. On iWARP it must also be the first to send. */
  protected End a;

  /** The end that listens. */
  protected End b;

  /** Skips the test unless both devices declare these features. */
  protected final void needs(Feature... features) {
    for (Feature feature : features) {
      assumeTrue(ends.have(feature), () -> "a device lacks " + feature);
    }
  }

  /** Connects the main queue pairs through the connection manager. */
  protected final void connect() throws Exception {
    connect(Side.MAIN, Shape.DEFAULT);
  }

  protected final void connect(Shape both) throws Exception {
    connect(Side.MAIN, both);
  }

  protected final void connect(String name, Shape both) throws Exception {
    connect(name, both, both);
  }

  /** Builds and connects two queue pairs. Each end keeps its own, and its connection, by name. */
  protected final void connect(String name, Shape atA, Shape atB) throws Exception {
    a.run(side -> side.build(name, atA));
    b.run(side -> side.build(name, atB));
    join(a, b, name, Terms.DEFAULT, Terms.DEFAULT);
  }

  /** Connects the queue pairs that two ends keep under a name, through the connection manager. */
  protected static void join(End active, End passive, String name, Terms offer, Terms answer)
      throws Exception {
    InetSocketAddress address =
        passive.call(side -> side.put(name, side.device().listen(side.anyPort())).address());
    Pending<Void> accepting = passive.start(side -> accept(side, name, answer));
    active.run(side -> {
      ConnectionOptions options = offer.apply(ConnectionOptions.DEFAULT);
      side.put(name, side.queuePair(name).connect(address, options, side.patience()));
    });
    accepting.get();
  }

  /** Builds two queue pairs and connects them with no connection manager. */
  protected final void connectByHand(String name, Shape both) throws Exception {
    needs(Feature.CONNECT_BY_HAND);
    QueuePairAddress ofA = a.call(side -> side.build(name, both).address());
    QueuePairAddress ofB = b.call(side -> side.build(name, both).address());
    a.run(side -> side.queuePair(name).connect(ofB));
    b.run(side -> side.queuePair(name).connect(ofA));
  }

  /** Builds a datagram queue pair that is ready to send, and returns its address. */
  protected final QueuePairAddress datagrams(End end, String name, Shape shape) throws Exception {
    needs(Feature.UNRELIABLE_DATAGRAM);
    return end.call(side -> {
      side.put(
              name,
              shape.apply(side, side.builder()).type(QueuePairType.UNRELIABLE_DATAGRAM).build())
          .activate();
      return side.queuePair(name).address();
    });
  }

  private static void accept(Side side, String name, Terms answer) throws Exception {
    try (Listener listener = side.get(name, Listener.class)) {
      ConnectionRequest request = listener.await(side.patience());
      if (request == null) {
        throw new AssertionError("no request reached " + listener);
      }
      ConnectionOptions options = answer.apply(ConnectionOptions.DEFAULT);
      side.put(name, request.accept(side.queuePair(name), options, side.patience()));
    }
  }
}
