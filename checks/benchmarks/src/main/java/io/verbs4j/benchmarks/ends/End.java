package io.verbs4j.benchmarks.ends;

/** A worker that exchanges messages with one like it in another process. */
abstract class End implements Worker {
  /** The most messages that a stream's consumer takes in one poll. */
  static final int STREAM_POLL = 256;

  private static final int SHORT_POLL = 16;
  private static final int HANG_BACK_SPINS = 64;
  private static final int RECEIPT_BYTES = 8;

  abstract void send(int size) throws Exception;

  abstract void receive(int size) throws Exception;

  void produce(int size, int count) throws Exception {
    for (int i = 0; i < count; i++) {
      send(size);
    }
  }

  void consume(int size, int count) throws Exception {
    for (int i = 0; i < count; i++) {
      receive(size);
    }
  }

  @Override
  public final void roundTrip(int size) throws Exception {
    if (Setup.CLIENT) {
      send(size);
      receive(size);
    } else {
      receive(size);
      send(size);
    }
  }

  /** The closing round trip shows that all before it has arrived. */
  @Override
  public final void stream(int size, int count) throws Exception {
    if (Setup.CLIENT) {
      produce(size, count);
    } else {
      consume(size, count);
    }
    roundTrip(Math.min(size, RECEIPT_BYTES));
  }

  /**
   * Pauses after a short poll. A consumer that follows the producer closely takes each cache line
   * from it while it is being written.
   */
  static void hangBackAfter(int polled) {
    for (int spin = 0; polled < SHORT_POLL && spin < HANG_BACK_SPINS; spin++) {
      Thread.onSpinWait();
    }
  }
}
