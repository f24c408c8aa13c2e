package io.verbs4j.cli.perf;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.verbs4j.RemoteRegion;
import io.verbs4j.cli.perf.Greeting.Target;
import io.verbs4j.cli.support.CommandFailure;
import io.verbs4j.cli.timing.RoundTrip;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;

/** The round trips of the latency tests. */
sealed interface Exchange extends RoundTrip {
  @Override
  void start() throws InterruptedException;

  @Override
  void finish() throws InterruptedException;

  static Exchange of(RunEnd end, Target peer) {
    return switch (end.plan().test().operation()) {
      case SEND -> new Sends(end);
      case WRITE -> new Writes(end, peer);
      case READ -> new Reads(end, peer.region());
      case ATOMIC -> new Atomics(end, peer.region());
    };
  }

  /** Messages that take a receive. */
  final class Sends implements Exchange {
    private final RunEnd end;
    private final int size;
    private final boolean verify;
    private long sent;
    private long seen;

    Sends(RunEnd end) {
      this.end = end;
      size = end.plan().size();
      verify = end.plan().verify();
    }

    @Override
    public void start() throws InterruptedException {
      if (verify) {
        Payload.fill(end.sourceMemory(), 0, size, sent++);
      }
      end.send(0, size);
      end.replaceReceives();
    }

    @Override
    public void finish() throws InterruptedException {
      seen++;
      while (end.received < seen) {
        end.advance();
      }
    }
  }

  /** Writes that the other end watches its memory for. */
  final class Writes implements Exchange {
    private static final VarHandle BYTE = JAVA_BYTE.varHandle();

    private final RunEnd end;
    private final Plan plan;
    private final RemoteRegion peer;
    private final MemorySegment source;
    private final MemorySegment target;
    private final boolean needsSecondWrite;
    private final long peerWatches;
    private final long watched;
    private long sent;
    private long seen;

    Writes(RunEnd end, Target peer) {
      this.end = end;
      this.peer = peer.region();
      plan = end.plan();
      source = end.sourceMemory();
      target = end.targetMemory();
      needsSecondWrite = !peer.watchesLastByte();
      peerWatches = needsSecondWrite ? plan.wordOffset() : plan.size() - 1;
      watched = end.watchesLastByte ? plan.size() - 1 : plan.wordOffset();
    }

    @Override
    public void start() throws InterruptedException {
      sent++;
      if (plan.verify()) {
        Payload.fill(source, 0, plan.size(), sent);
      }
      source.set(JAVA_BYTE, peerWatches, (byte) sent);
      write(0, plan.size());
      if (needsSecondWrite) {
        write(peerWatches, 1);
      }
      end.poll();
    }

    private void write(long offset, int length) throws InterruptedException {
      while (!end.tryWrite(offset, length, peer)) {
        end.poll();
      }
    }

    @Override
    public void finish() throws InterruptedException {
      seen++;
      while ((byte) BYTE.getAcquire(target, watched) != (byte) seen) {
        end.poll();
      }
      if (plan.verify()) {
        Payload.check(target, 0, plan.size(), seen);
      }
    }
  }

  /** Reads of the server's buffers. */
  final class Reads implements Exchange {
    private final RunEnd end;
    private final Plan plan;
    private final RemoteRegion peer;
    private long posted;

    Reads(RunEnd end, RemoteRegion peer) {
      this.end = end;
      this.peer = peer;
      plan = end.plan();
    }

    @Override
    public void start() {
      posted++;
      end.read(posted, 0, plan.size(), peer, plan.offsetOf(posted));
    }

    @Override
    public void finish() throws InterruptedException {
      while (end.completed < posted) {
        end.advance();
      }
      if (plan.verify()) {
        Payload.check(end.targetMemory(), 0, plan.size(), posted % plan.buffers());
      }
    }
  }

  /** Increments of a word of the server's. */
  final class Atomics implements Exchange {
    private final RunEnd end;
    private final RemoteRegion peer;
    private long posted;

    Atomics(RunEnd end, RemoteRegion peer) {
      this.end = end;
      this.peer = peer;
    }

    @Override
    public void start() {
      end.increment(++posted, peer);
    }

    @Override
    public void finish() throws InterruptedException {
      while (end.completed < posted) {
        end.advance();
      }
      if (end.plan().verify()) {
        long fetched = end.targetMemory().get(JAVA_LONG, 0);
        if (fetched != posted - 1) {
          throw new CommandFailure(
              "verification failed: an atomic fetched " + fetched + ", not " + (posted - 1));
        }
      }
    }
  }
}
