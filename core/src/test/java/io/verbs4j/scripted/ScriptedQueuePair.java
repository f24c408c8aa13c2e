package io.verbs4j.scripted;

import io.verbs4j.Attributes;
import io.verbs4j.QueuePairState;
import io.verbs4j.spi.CompletionDetails;
import io.verbs4j.spi.HeldLock;
import io.verbs4j.spi.QueuePairContext;
import io.verbs4j.spi.QueuePairDriver;

/** A queue pair whose receives end when, and as, a test says. */
public final class ScriptedQueuePair extends CompletionDetails implements QueuePairDriver {
  public long ticks;
  public long wallClock;
  public int tickReads;
  public int wallClockReads;

  public final QueuePairContext queues;
  private final int number;

  ScriptedQueuePair(QueuePairContext queues, int number) {
    this.queues = queues;
    this.number = number;
  }

  public void receive(int length, int immediate) {
    HeldLock held = queues.lock().acquire();
    queues.completeReceive(
        QueuePairContext.RECEIVE, length, QueuePairContext.WITH_IMMEDIATE, immediate);
    held.release();
  }

  public void failReceive(int status, int vendorError) {
    HeldLock held = queues.lock().acquire();
    queues.failReceive(status, vendorError);
    held.release();
  }

  @Override
  public long ticks() {
    tickReads++;
    return ticks;
  }

  @Override
  public long wallClockNanos() {
    wallClockReads++;
    return wallClock;
  }

  @Override
  public int number() {
    return number;
  }

  @Override
  public CompletionDetails details() {
    return this;
  }

  @Override
  public void sendsPosted() {}

  @Override
  public void receivesPosted() {}

  @Override
  public void modify(QueuePairState from, QueuePairState to, Attributes attributes) {}

  @Override
  public void halt() {}

  @Override
  public void close() {}
}
