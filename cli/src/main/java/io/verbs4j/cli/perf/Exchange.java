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

  static Exchange of(Link link, Target peer) {
    return switch (link.plan().test().operation()) {
      case SEND -> new Sends(link);
      case WRITE -> new Writes(link, peer);
      case READ -> new Reads(link, peer.region());
      case ATOMIC -> new Atomics(link, peer.region());
    };
  }

  /** Messages that take a receive. */
  final class Sends implements Exchange {
    private final Link link;
    private final int size;
    private final boolean verify;
    private long sent;
    private long seen;

    Sends(Link link) {
      this.link = link;
      size = link.plan().size();
      verify = link.plan().verify();
    }

    @Override
    public void start() throws InterruptedException {
      if (verify) {
        Payload.fill(link.sourceMemory(), 0, size, sent++);
      }
      link.send(0, size);
      link.replaceReceives();
    }

    @Override
    public void finish() throws InterruptedException {
      seen++;
      while (link.received < seen) {
        link.advance();
      }
    }
  }

  /** Writes that the other end watches its memory for. */
  final class Writes implements Exchange {
    private static final VarHandle BYTE = JAVA_BYTE.varHandle();

    private final Link link;
    private final Plan plan;
    private final RemoteRegion peer;
    private final MemorySegment source;
    private final MemorySegment target;
    private final boolean needsSecondWrite;
    private final long peerWatches;
    private final long watched;
    private long sent;
    private long seen;

    Writes(Link link, Target peer) {
      this.link = link;
      this.peer = peer.region();
      plan = link.plan();
      source = link.sourceMemory();
      target = link.targetMemory();
      needsSecondWrite = !peer.watchesLastByte();
      peerWatches = needsSecondWrite ? plan.wordOffset() : plan.size() - 1;
      watched = link.watchesLastByte ? plan.size() - 1 : plan.wordOffset();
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
      link.poll();
    }

    private void write(long offset, int length) throws InterruptedException {
      while (!link.tryWrite(offset, length, peer)) {
        link.poll();
      }
    }

    @Override
    public void finish() throws InterruptedException {
      seen++;
      while ((byte) BYTE.getAcquire(target, watched) != (byte) seen) {
        link.poll();
      }
      if (plan.verify()) {
        Payload.check(target, 0, plan.size(), seen);
      }
    }
  }

  /** Reads of the server's buffers. */
  final class Reads implements Exchange {
    private final Link link;
    private final Plan plan;
    private final RemoteRegion peer;
    private long posted;

    Reads(Link link, RemoteRegion peer) {
      this.link = link;
      this.peer = peer;
      plan = link.plan();
    }

    @Override
    public void start() {
      posted++;
      link.read(posted, 0, plan.size(), peer, plan.offsetOf(posted));
    }

    @Override
    public void finish() throws InterruptedException {
      while (link.completed < posted) {
        link.advance();
      }
      if (plan.verify()) {
        Payload.check(link.targetMemory(), 0, plan.size(), posted % plan.buffers());
      }
    }
  }

  /** Increments of a word of the server's. */
  final class Atomics implements Exchange {
    private final Link link;
    private final RemoteRegion peer;
    private long posted;

    Atomics(Link link, RemoteRegion peer) {
      this.link = link;
      this.peer = peer;
    }

    @Override
    public void start() {
      link.increment(++posted, peer);
    }

    @Override
    public void finish() throws InterruptedException {
      while (link.completed < posted) {
        link.advance();
      }
      if (link.plan().verify()) {
        long fetched = link.targetMemory().get(JAVA_LONG, 0);
        if (fetched != posted - 1) {
          throw new CommandFailure(
              "verification failed: an atomic fetched " + fetched + ", not " + (posted - 1));
        }
      }
    }
  }
}
