package io.verbs4j.fabric;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.verbs4j.fabric.link.Hello;
import io.verbs4j.fabric.link.Hub;
import io.verbs4j.fabric.link.LinkedPeer;
import io.verbs4j.link.Cursor;
import io.verbs4j.link.Frames;
import java.util.Arrays;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

/** A rank that breaks the protocol of tagged messages, whose records the test writes itself. */
class FaultySenderTest {
  private static final int CREDIT = 0;
  private static final int WHOLE = 1;
  private static final int OFFER = 2;
  private static final int GRANT = 3;
  private static final int PART = 4;
  private static final int PLACED = 5;
  private static final long INTS = 4L << 32;

  private record Step(int type, int dataBytes, int times, long word, long second) {
    Step(int type, int dataBytes, long word) {
      this(type, dataBytes, 1, word, 0);
    }

    long[] words() {
      return switch (type) {
        case CREDIT, WHOLE -> new long[] {word};
        case OFFER -> new long[] {word, second, 0};
        case GRANT -> new long[] {word, 0, 0, 0};
        default -> new long[0];
      };
    }
  }

  private static final class Bystander implements Hub.Owner {
    @Override
    public void admit(LinkedPeer peer, Hello hello) {
      peer.close();
    }

    @Override
    public boolean progress() {
      return false;
    }

    @Override
    public void tick(long now) {}

    @Override
    public void crashed(RuntimeException cause) {}
  }

  @Test
  void itFailsTheGroupAndWritesNothingBeyondTheBuffer() throws Exception {
    try (Ranks ranks = new Ranks(2, Ranks.OPTIONS);
        Hub hub =
            new Hub(Ranks.ANY_PORT, 0, Ranks.OPTIONS.devices(), null, new Bystander(), "faulty")) {
      hub.start();
      refuses(ranks, hub, "unknown type", new Step(7, 0, 0));
      refuses(ranks, hub, "has 9 bytes", new Step(CREDIT, 1, 1));
      refuses(ranks, hub, "were not spent", new Step(CREDIT, 0, 1));
      refuses(ranks, hub, "is not valid", new Step(WHOLE, 4, 99L << 32));
      refuses(ranks, hub, "is not valid", new Step(WHOLE, 4, INTS | 1L << 31));
      refuses(ranks, hub, "is not valid", new Step(WHOLE, 3, INTS));
      refuses(ranks, hub, "is not valid", new Step(OFFER, 0, 1, INTS, -4));
      refuses(ranks, hub, "was not offered", new Step(GRANT, 0, 2));
      refuses(ranks, hub, "not asked for", new Step(PART, 4, 0));
      refuses(ranks, hub, "not asked for", new Step(OFFER, 0, 1, INTS, 4), new Step(PART, 8, 0));
      refuses(ranks, hub, "not asked for", new Step(OFFER, 0, 1, INTS, 4), new Step(PLACED, 0, 0));
      refuses(ranks, hub, "without credit", new Step(WHOLE, 16 << 10, 600, INTS | 1, 0));
    }
  }

  private static void refuses(Ranks ranks, Hub hub, String words, Step... steps) throws Exception {
    var groups = ranks.call(world -> world.split(0, 0));
    try (Group group = groups.getFirst();
        Group _ = groups.getLast()) {
      int[] memory = new int[2];
      CompletableFuture<Envelope> receiving =
          group.async().receive(Data.of(memory).range(0, 1), Group.ANY_SOURCE, 0);
      Hello hello =
          new Hello(Hello.Purpose.TAGGED, 0, group.key(), 1, 2, 1, Ranks.PATIENCE, "rank 1");
      try (var _ = hub.hold()) {
        LinkedPeer link = hub.dial(group.endpoint().address(0), "rank 0", 0, hello, Ranks.PATIENCE);
        send(hub, link, new Step(CREDIT, 0, 1 << 20));
        for (Step step : steps) {
          send(hub, link, step);
        }
      }

      assertThatThrownBy(receiving::get)
          .cause()
          .hasMessageContainingAll("rank 1", words)
          .extracting("reason")
          .isEqualTo(CollectiveException.Reason.PROTOCOL_ERROR);
      assertThat(memory).containsOnly(0);
    }
  }

  private static void send(Hub hub, LinkedPeer link, Step step) throws InterruptedException {
    long[] words = step.words();
    byte[] data = new byte[step.dataBytes];
    Arrays.fill(data, (byte) 1);
    for (int i = 0; i < step.times; i++) {
      boolean[] sent = {false};
      hub.await(
          () -> {
            Cursor source = new Cursor().over(data, 0, data.length);
            sent[0] =
                sent[0]
                    || link.tryPut(
                        Frames.LAYERS_TYPE + step.type, words, words.length, source, false);
            return sent[0] || link.failure() != null;
          },
          Ranks.PATIENCE.toNanos());
    }
  }
}
