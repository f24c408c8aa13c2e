package io.verbs4j.cli.perf;

import io.verbs4j.cli.perf.Benchmark.Operation;
import io.verbs4j.cli.perf.Greeting.Target;
import java.lang.foreign.MemorySegment;

/** The server's side of a run. The target of reads, atomics and a stream of writes just sleeps. */
final class Responder {
  private static final int DEPTH_PER_SPIN = 8;
  private static final int MOST_SPINS = 256;

  private final RunEnd end;
  private final Plan plan;
  private final Exchange exchange;
  private long replaced;
  private long credited;
  private long echoed;
  private long verified;

  Responder(RunEnd end, Target client) {
    this.end = end;
    plan = end.plan();
    exchange = Exchange.of(end, client);
    if (plan.test().operation() == Operation.READ) {
      for (int buffer = 0; buffer < plan.buffers(); buffer++) {
        Payload.fill(end.targetMemory(), plan.offsetOf(buffer), plan.size(), buffer);
      }
    }
  }

  /** Serves until the connection ends, which throws {@link RunEnded}. */
  void serve() throws InterruptedException {
    while (plan.test().isPingPong()) {
      reply();
    }
    while (end.queuePair().isOpen()) {
      consume();
    }
  }

  private void reply() throws InterruptedException {
    exchange.finish();
    exchange.start();
  }

  private void consume() throws InterruptedException {
    // Sending polls when its queue is full, so there may be arrivals to deal with already.
    int taken = end.received > replaced ? 0 : end.advance();
    replaced = end.received;
    long marks = end.marks;
    end.replaceReceives();
    if (plan.test() == Benchmark.SEND_BW) {
      for (; credited + plan.creditSize() <= replaced; credited += plan.creditSize()) {
        end.sendCredit();
      }
    }
    for (; echoed < marks; echoed++) {
      if (plan.verify() && plan.test() == Benchmark.WRITE_BW) {
        checkWrites();
      }
      end.sendMark();
    }
    // A consumer that follows the producer closely takes each cache line from it while it is being
    // written.
    int spins = taken < RunEnd.POLL_LIMIT ? Math.min(plan.depth() / DEPTH_PER_SPIN, MOST_SPINS) : 0;
    for (int spin = 0; spin < spins; spin++) {
      Thread.onSpinWait();
    }
  }

  private void checkWrites() {
    MemorySegment memory = end.targetMemory();
    long written = memory.get(Pipeline.WRITE_COUNT, plan.wordOffset());
    for (; verified < written; verified++) {
      Payload.check(memory, plan.offsetOf(verified), plan.size(), verified);
    }
  }
}
