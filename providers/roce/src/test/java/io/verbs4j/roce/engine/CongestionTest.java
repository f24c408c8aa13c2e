package io.verbs4j.roce.engine;

import static io.verbs4j.roce.sim.Network.MILLISECOND;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.CompletionHandler;
import io.verbs4j.CompletionStatus;
import io.verbs4j.Device;
import io.verbs4j.MemoryRegion;
import io.verbs4j.QueuePair;
import io.verbs4j.QueuePairType;
import io.verbs4j.RdmaException;
import io.verbs4j.roce.sim.Bottleneck;
import io.verbs4j.roce.sim.Network;
import io.verbs4j.roce.sim.Node;
import io.verbs4j.roce.sim.SimulatedProvider;
import io.verbs4j.roce.sim.Terms;
import java.util.Arrays;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Goodput and fairness through a 10 Gb/s switch port. Time is virtual, so the figures repeat. */
class CongestionTest {
  private static final double GIGABITS = 10;
  private static final int BUFFER_BYTES = 1 << 20;
  private static final int MESSAGE = 64 * 1024;
  private static final int DEPTH = 16;
  private static final long WARM_UP = 50 * MILLISECOND;
  private static final long MEASURED = 200 * MILLISECOND;

  private record Outcome(double goodput, double fairness, long dropped) {}

  @ParameterizedTest
  @CsvSource({
    "false, false, 4096",
    "false, true, 4096",
    "true, false, 4096",
    "true, true, 4096",
    "false, false, 0"
  })
  void sixtyFourSendersFillOneReceiversLinkAndShareIt(boolean reading, boolean marking, int kept)
      throws RdmaException {
    Outcome outcome = run(64, reading, marking, kept, 0);

    assertThat(outcome.goodput).isGreaterThan(0.8);
    assertThat(outcome.fairness).isGreaterThan(0.9);
  }

  @Test
  void aSenderThatIsToldOfCongestionLosesNothing() throws RdmaException {
    assertThat(run(8, false, false, 4096, 0).dropped).isPositive();
    assertThat(run(8, false, true, 4096, 0).dropped).isZero();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void onePercentOfLossCostsLessThanHalf(boolean reading) throws RdmaException {
    assertThat(run(1, reading, false, 4096, 0.01).goodput).isGreaterThan(0.5);
  }

  @Test
  void oneSenderFillsALinkWithARoundTripOfFiveMilliseconds() throws RdmaException {
    try (Device device = SimulatedProvider.openDevice();
        Network network = new Network(1)) {
      network.latency = 5 * MILLISECOND / 2;
      MemoryRegion memory = device.defaultDomain().allocate(2 * MESSAGE, Terms.allRights());
      Node hub = network.node("192.0.2.100");
      Node spoke = network.node("192.0.2.1");
      Bottleneck port = new Bottleneck(hub, GIGABITS, 4 * BUFFER_BYTES, 4 * BUFFER_BYTES);
      int depth = 256;
      QueuePair pair = spoke.newPair(device, QueuePairType.RELIABLE_CONNECTED, depth);
      new Terms(4096, 0, DEPTH, 0)
          .join(spoke, pair, hub, hub.newPair(device, QueuePairType.RELIABLE_CONNECTED, depth));
      long[] messages = {0};
      stream(spoke, pair, memory, false, depth, () -> messages[0]++);
      network.runFor(2 * WARM_UP);
      messages[0] = 0;
      network.runFor(WARM_UP);

      assertThat(messages[0] * MESSAGE * 8.0 / WARM_UP / GIGABITS).isGreaterThan(0.9);
      assertThat(port.dropped()).isZero();
    }
  }

  private static Outcome run(int senders, boolean reading, boolean marking, int kept, double loss)
      throws RdmaException {
    try (Device device = SimulatedProvider.openDevice();
        Network network = new Network(1)) {
      network.loss = loss;
      MemoryRegion memory = device.defaultDomain().allocate(2 * MESSAGE, Terms.allRights());
      Node hub = network.node("192.0.2.100");
      hub.earlyPackets = new PacketPool(kept);
      Bottleneck port =
          new Bottleneck(hub, GIGABITS, BUFFER_BYTES, BUFFER_BYTES / (marking ? 4 : 1));
      long[] messages = new long[senders];
      for (int i = 0; i < senders; i++) {
        Node spoke = network.node("192.0.2." + (1 + i));
        QueuePair atSpoke = spoke.newPair(device, QueuePairType.RELIABLE_CONNECTED, DEPTH);
        QueuePair atHub = hub.newPair(device, QueuePairType.RELIABLE_CONNECTED, DEPTH);
        new Terms(4096, 0, DEPTH, 0).join(spoke, atSpoke, hub, atHub);
        int index = i;
        stream(
            reading ? hub : spoke,
            reading ? atHub : atSpoke,
            memory,
            reading,
            DEPTH,
            () -> messages[index]++);
      }
      network.runFor(WARM_UP);
      Arrays.fill(messages, 0);
      long droppedBefore = port.dropped();
      network.runFor(MEASURED);

      double sum = Arrays.stream(messages).sum();
      double squares = Arrays.stream(messages).map(count -> count * count).sum();
      Outcome outcome =
          new Outcome(
              sum * MESSAGE * 8 / MEASURED / GIGABITS,
              sum * sum / (senders * squares),
              port.dropped() - droppedBefore);
      System.out.printf(
          "%d %s, marking %s, %d early packets kept, loss %.2f: goodput %.3f of the link,"
              + " Jain's index %.3f, %d dropped%n",
          senders,
          reading ? "reading" : "writing",
          marking,
          kept,
          loss,
          outcome.goodput,
          outcome.fairness,
          outcome.dropped);
      return outcome;
    }
  }

  private static void stream(
      Node node, QueuePair pair, MemoryRegion memory, boolean reading, int depth, Runnable done) {
    Runnable post =
        reading
            ? () -> pair.postRead(0, memory, 0, MESSAGE, memory.remote(), MESSAGE)
            : () -> pair.postWrite(0, memory, 0, MESSAGE, memory.remote(), MESSAGE);
    CompletionHandler handler =
        completion -> {
          assertThat(completion.status()).isEqualTo(CompletionStatus.SUCCESS);
          done.run();
          post.run();
        };
    Runnable others = node.program;
    node.program =
        () -> {
          others.run();
          pair.sendCompletions().poll(handler, DEPTH);
        };
    for (int i = 0; i < depth; i++) {
      post.run();
    }
  }
}
