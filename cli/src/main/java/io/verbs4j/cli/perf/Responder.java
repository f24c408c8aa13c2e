package io.verbs4j.cli.perf;

import io.verbs4j.cli.perf.Benchmark.Operation;
import io.verbs4j.cli.perf.Greeting.Target;
import java.lang.foreign.MemorySegment;

/** The server's side of a run. The target of reads, atomics and a stream of writes just sleeps. */
final class Responder {
  private static final int DEPTH_PER_SPIN = 8;
  private static final int MOST_SPINS = 256;

  private final Link link;
  private final Plan plan;
  private final Exchange exchange;
  private long replaced;
  private long credited;
  private long echoed;
  private long verified;

  Responder(Link link, Target client) {
    this.link = link;
    plan = link.plan();
    exchange = Exchange.of(link, client);
    if (plan.test().operation() == Operation.READ) {
      for (int buffer = 0; buffer < plan.buffers(); buffer++) {
        Payload.fill(link.targetMemory(), plan.offsetOf(buffer), plan.size(), buffer);
      }
    }
  }

  /** Serves until the connection ends, which throws {@link LinkDown}. */
  void serve() throws InterruptedException {
    while (plan.test().isPingPong()) {
      reply();
    }
    while (link.queuePair().isOpen()) {
      consume();
    }
  }

  private void reply() throws InterruptedException {
    exchange.finish();
    exchange.start();
  }

  private void consume() throws InterruptedException {
    // Sending polls when its queue is full, so there may be arrivals to deal with already.
    int taken = link.received > replaced ? 0 : link.advance();
    replaced = link.received;
    long marks = link.marks;
    link.replaceReceives();
    if (plan.test() == Benchmark.SEND_BW) {
      for (; credited + plan.creditSize() <= replaced; credited += plan.creditSize()) {
        link.sendCredit();
      }
    }
    for (; echoed < marks; echoed++) {
      if (plan.verify() && plan.test() == Benchmark.WRITE_BW) {
        checkWrites();
      }
      link.sendMark();
    }
    // A consumer that follows the producer closely takes each cache line from it while it is being
    // written.
    int spins = taken < Link.POLL_LIMIT ? Math.min(plan.depth() / DEPTH_PER_SPIN, MOST_SPINS) : 0;
    for (int spin = 0; spin < spins; spin++) {
      Thread.onSpinWait();
    }
  }

  private void checkWrites() {
    MemorySegment memory = link.targetMemory();
    long written = memory.get(Pipeline.WRITE_COUNT, plan.wordOffset());
    for (; verified < written; verified++) {
      Payload.check(memory, plan.offsetOf(verified), plan.size(), verified);
    }
  }
}
