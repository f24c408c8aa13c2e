package io.verbs4j.fabric.link;

import static org.assertj.core.api.Assertions.assertThat;

import com.code_intelligence.jazzer.junit.FuzzTest;
import io.verbs4j.fabric.Collective;
import io.verbs4j.fabric.CollectiveException;
import io.verbs4j.fabric.DataType;
import io.verbs4j.fabric.Reduction;
import io.verbs4j.fabric.aggregation.Node;
import io.verbs4j.fabric.aggregation.TreeClient;
import io.verbs4j.fabric.aggregation.TreeLimits;
import io.verbs4j.fabric.plan.Runner;
import io.verbs4j.fabric.reduce.Reducer;
import io.verbs4j.fabric.spi.Operation;
import io.verbs4j.fabric.spi.Shape;
import io.verbs4j.fabric.spi.Tags;
import java.io.ByteArrayOutputStream;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Fuzzes all that a peer sends. The input is a script of messages, each after a byte that picks its
 * receiver, or makes it a hello, and a byte of length. The seeds are recorded from our own ranks
 * and aggregator.
 */
class PeerFuzzTest {
  private static final int HELLO = 4;
  private static final Reducer REDUCER = new Reducer();
  private static final List<Collective> PROGRAM =
      List.of(
          Collective.ALLREDUCE,
          Collective.BROADCAST,
          Collective.REDUCE,
          Collective.ALLREDUCE,
          Collective.ALLREDUCE);

  /** A rank that runs the program through its aggregator, in the middle word of three. */
  private static final class Rank implements Operation {
    final LooseEnd end = new LooseEnd();
    final TreeClient branch;
    final long[] words = new long[3];
    final int rank;
    Runner runner;
    boolean ready;
    int done;

    Rank(int rank) {
      this.rank = rank;
      branch = new TreeClient(end, rank, rank);
    }

    void progress() throws CollectiveException {
      ready = ready || branch.pollReady() != null;
      if (ready && runner == null && branch.pollSealed()) {
        runner = branch.runner();
        runner.start(this);
      }
      boolean moved = runner != null;
      while (moved) {
        moved = runner.progress();
      }
    }

    @Override
    public long shape() {
      return Shape.of(PROGRAM.get(done), DataType.INT32, Reduction.SUM, 1);
    }

    @Override
    public long count() {
      return 2;
    }

    @Override
    public long tag() {
      return Tags.of(rank, 0, done);
    }

    @Override
    public MemorySegment input() {
      return output();
    }

    @Override
    public MemorySegment output() {
      return MemorySegment.ofArray(words).asSlice(8, 8);
    }

    @Override
    public void complete() {
      if (++done < PROGRAM.size()) {
        runner.start(this);
      }
    }
  }

  /** Two ranks and their aggregator. Ends 0 and 1 are the aggregator's. */
  private static final class Cast {
    final List<Rank> ranks = List.of(new Rank(0), new Rank(1));
    final List<LooseEnd> ends =
        List.of(new LooseEnd(), new LooseEnd(), ranks.get(0).end, ranks.get(1).end);
    final Node node = new Node(null, 2, TreeLimits.ALL, REDUCER);

    Cast() throws CollectiveException {
      ends.subList(0, 2).forEach(node::add);
      node.progress();
    }

    void take(int receiver, byte[] message) throws CollectiveException {
      ends.get(receiver).take(message);
      if (receiver < 2) {
        node.progress();
      } else {
        ranks.get(receiver - 2).progress();
      }
    }
  }

  static List<byte[]> conversations() throws CollectiveException {
    ByteArrayOutputStream hello = new ByteArrayOutputStream();
    append(
        hello,
        HELLO,
        new Hello(Hello.Purpose.MEMBER, 1, 2, 1, 2, 5, Duration.ofSeconds(8), "rank 5").encode());
    return List.of(record(false), record(true), hello.toByteArray());
  }

  @MethodSource("conversations")
  @FuzzTest(maxDuration = "10s")
  void messagesEndInAResultOrAnErrorThatSaysWhy(byte[] script) throws CollectiveException {
    ByteBuffer in = ByteBuffer.wrap(script == null ? new byte[0] : script);
    Cast cast = new Cast();
    try {
      while (in.remaining() >= 2) {
        int choice = in.get() & 7;
        int length = in.get() & 0xFF;
        byte[] message = new byte[Math.min(length, in.remaining())];
        in.get(message);
        if (choice == HELLO) {
          checkHello(message);
        } else {
          cast.take(choice & 3, message);
        }
      }
    } catch (CollectiveException e) {
      assertThat(e.getMessage().chars()).noneMatch(Character::isISOControl);
    }
    for (Rank rank : cast.ranks) {
      assertThat(rank.words[0] | rank.words[2]).isZero();
    }
  }

  private static void checkHello(byte[] bytes) {
    Hello hello = Hello.decode(bytes);
    if (hello != null) {
      assertThat(hello.rank()).isBetween(0, hello.size() - 1);
      assertThat(hello.timeout()).isPositive();
      assertThat(hello.name().chars()).noneMatch(Character::isISOControl);
    }
  }

  private static byte[] record(boolean aborts) throws CollectiveException {
    Cast cast = new Cast();
    ByteArrayOutputStream script = new ByteArrayOutputStream();
    for (int round = 0; round < 12; round++) {
      if (round == 11) {
        assertThat(cast.ranks).allMatch(rank -> rank.done == PROGRAM.size());
        cast.ends.get(2).close();
      }
      for (int sender = 0; sender < 4; sender++) {

        for (byte[] message; (message = cast.ends.get(sender).sent.poll()) != null; ) {
          append(script, sender ^ 2, message);
          cast.take(sender ^ 2, message);
        }
      }
    }
    if (aborts) {
      cast.ends.get(3).abort(new CollectiveException(CollectiveException.Reason.ABANDONED, "why"));
      append(script, 1, cast.ends.get(3).sent.getLast());
    }
    return script.toByteArray();
  }

  private static void append(ByteArrayOutputStream script, int receiver, byte[] message) {
    script.write(receiver);
    script.write(message.length);
    script.writeBytes(message);
  }
}
