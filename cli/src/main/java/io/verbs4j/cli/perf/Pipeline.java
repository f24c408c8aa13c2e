package io.verbs4j.cli.perf;

import io.verbs4j.PostFlags;
import io.verbs4j.RemoteRegion;
import io.verbs4j.SendBatch;
import io.verbs4j.cli.perf.Benchmark.Operation;
import io.verbs4j.cli.timing.Workload;
import java.lang.foreign.ValueLayout;
import java.nio.ByteOrder;

/**
 * The client of a bandwidth test, which keeps up to a depth of requests outstanding. A request's id
 * is how many have been posted with it, so one completion accounts for all before it.
 */
final class Pipeline implements Workload {
  /** Tells a verifying server how many writes there have been. */
  static final ValueLayout.OfLong WRITE_COUNT =
      ValueLayout.JAVA_LONG.withOrder(ByteOrder.BIG_ENDIAN);

  private final RunEnd end;
  private final Plan plan;
  private final RemoteRegion peer;
  private final Operation operation;
  private final SendBatch batch;
  private final int signalMask;
  private long posted;
  private long marksSent;
  private long verified;

  Pipeline(RunEnd end, RemoteRegion peer) {
    this.end = end;
    this.peer = peer;
    plan = end.plan();
    operation = plan.test().operation();
    batch = end.queuePair().newSendBatch(plan.batch());
    signalMask = plan.tuned() ? Integer.highestOneBit(Math.max(1, plan.depth() / 4)) - 1 : 0;
  }

  @Override
  public long run(int count) throws InterruptedException {
    long first = posted;
    long stop = first + count;
    while (posted < stop) {
      long room = room();
      if (room < plan.batch()) {
        end.advance();
        end.replaceReceives();
      } else if (plan.batch() > 1) {
        postBatch();
      } else {
        postEach(Math.min(stop, posted + room));
      }
    }
    return posted - first;
  }

  /** A send also needs a receive: iWARP ends the connection without one, and a NIC backs off. */
  private long room() {
    long room = end.completed + plan.depth() - posted;
    if (operation != Operation.SEND) {
      return room;
    }
    return Math.min(room, spareReceives());
  }

  private long spareReceives() {
    return end.credits() * plan.creditSize() + plan.window() - posted - marksSent;
  }

  private void postEach(long stop) throws InterruptedException {
    int size = plan.size();
    while (posted < stop) {
      if (plan.verify()) {
        prepare(1);
      }
      long offset = plan.offsetOf(posted);
      long id = ++posted;
      if (operation == Operation.SEND) {
        int flags = (id & signalMask) == 0 ? PostFlags.NONE : PostFlags.UNSIGNALLED;
        while (!end.trySend(id, offset, size, flags)) {
          end.poll();
        }
      } else if (operation == Operation.WRITE) {
        end.write(id, offset, size, peer);
      } else {
        end.read(id, offset, size, peer, remoteOffset(id - 1));
      }
    }
  }

  private void postBatch() throws InterruptedException {
    if (plan.verify()) {
      prepare(plan.batch());
    }
    for (int left = plan.batch(); left > 0; left--) {
      long offset = plan.offsetOf(posted);
      long id = ++posted;
      if (operation == Operation.SEND) {
        batch.send(id).buffer(end.source, offset, plan.size());
      } else if (operation == Operation.WRITE) {
        batch.write(id, peer, offset).buffer(end.source, offset, plan.size());
      } else {
        batch.read(id, peer, remoteOffset(id - 1)).buffer(end.target, offset, plan.size());
      }
      if (left > 1 && plan.tuned()) {
        batch.unsignalled();
      }
    }
    while (!batch.tryPost()) {
      end.poll();
    }
  }

  /** A send completes on iWARP before it has arrived, so the server's echo of a mark decides. */
  @Override
  public void settle() throws InterruptedException {
    if (operation == Operation.READ) {
      while (end.completed < posted) {
        end.advance();
      }
      if (plan.verify()) {
        checkReads();
      }
      return;
    }
    if (operation == Operation.WRITE && plan.verify()) {
      long offset = plan.wordOffset();
      end.sourceMemory().set(WRITE_COUNT, offset, posted);
      end.write(posted, offset, Long.BYTES, peer);
    }
    while (operation == Operation.SEND && spareReceives() == 0) {
      end.advance();
      end.replaceReceives();
    }
    end.sendMark();
    marksSent++;
    while (end.marks < marksSent) {
      end.advance();
      end.replaceReceives();
    }
    verified = posted;
  }

  /** Gets the buffers of the next requests ready, once their last contents have been checked. */
  private void prepare(int count) throws InterruptedException {
    if (operation == Operation.READ) {
      checkReads();
      return;
    }
    if (operation == Operation.WRITE && posted + count - verified > plan.buffers()) {
      settle();
    }
    for (long message = posted; message < posted + count; message++) {
      Payload.fill(end.sourceMemory(), plan.offsetOf(message), plan.size(), message);
    }
  }

  private void checkReads() {
    for (; verified < end.completed; verified++) {
      long buffer = remoteOffset(verified) / plan.size();
      Payload.check(end.targetMemory(), plan.offsetOf(verified), plan.size(), buffer);
    }
  }

  /** Each lap reads other contents into a buffer, so a read that moves nothing is noticed. */
  private long remoteOffset(long read) {
    return plan.verify() ? plan.offsetOf(read + read / plan.buffers()) : 0;
  }
}
