package io.verbs4j.channel;

import io.verbs4j.MemoryRegion;
import io.verbs4j.link.Block;
import io.verbs4j.link.Cursor;
import io.verbs4j.link.Link;
import io.verbs4j.link.MessageWriter;
import io.verbs4j.link.work.Permits;
import java.io.IOException;
import java.nio.ByteBuffer;

/**
 * The sending calls of a channel. An {@code Object memory} is an array, buffer or segment, as a
 * {@link Cursor} takes.
 */
final class Sender {
  /** Below this size, a copy is cheaper than the round trip that asks the peer where to write. */
  static final int ZERO_COPY_BYTES = 64 << 10;

  private final Driver driver;
  private final Link link;
  private final MessageWriter writer;
  private final long peersLimit;
  private final Permits turn;
  private final Cursor source = new Cursor();

  Sender(Driver driver) {
    this.driver = driver;
    link = driver.link();
    writer = link.writer();
    peersLimit = link.peer().maxMessageBytes();
    turn = driver.newTurn(1);
  }

  void send(Object memory, long offset, long length) throws IOException {
    long deadline = driver.enter(turn);
    try {
      admit(length);
      if (!writer.trySendAtOnce(memory, offset, length)) {
        sendInSteps(memory, offset, length, deadline);
      }
      accept();
    } finally {
      leave();
    }
  }

  private void sendInSteps(Object memory, long offset, long length, long deadline)
      throws IOException {
    source.over(memory, offset, length);
    while (!writer.tryBegin(source)) {
      deadline = driver.awaitAlive(deadline);
    }
    if (source.remaining() > 0) {
      sendRest(false, deadline);
    }
  }

  void send(MemoryRegion region, long offset, long length) throws IOException {
    driver.checkRange(region, offset, length);
    if (length < ZERO_COPY_BYTES) {
      send(region.segment(), offset, length);
      return;
    }
    long deadline = driver.enter(turn);
    try {
      admit(length);
      source.lend(Block.toLend(region), offset, length);
      while (!writer.tryOffer(source)) {
        deadline = driver.awaitAlive(deadline);
      }
      handOver(deadline);
    } finally {
      leave();
    }
  }

  boolean trySend(ByteBuffer message) throws IOException {
    if (!driver.tryEnter(turn)) {
      return false;
    }
    try {
      admit(message.remaining());
      boolean taken = writer.tryKeep(source.over(message, message.position(), message.remaining()));
      accept();
      return taken;
    } finally {
      leave();
    }
  }

  /** Writes all of a stream's bytes, with no other thread's among them. */
  void write(Object memory, long offset, long length) throws IOException {
    long deadline = driver.enter(turn);
    try {
      admit(0);
      writer.write(source.over(memory, offset, length));
      while (source.remaining() == length && length > 0) {
        deadline = driver.awaitAlive(deadline);
        writer.write(source);
      }
      if (source.remaining() > 0) {
        sendRest(true, deadline);
      }
      accept();
    } finally {
      leave();
    }
  }

  int tryWrite(ByteBuffer bytes) throws IOException {
    if (!driver.tryEnter(turn)) {
      return 0;
    }
    try {
      admit(0);
      writer.write(source.over(bytes, bytes.position(), bytes.remaining()));
      accept();
      return bytes.remaining() - (int) source.remaining();
    } finally {
      leave();
    }
  }

  void flush() throws IOException {
    driver.lock();
    try {
      link.checkNothingLost();
    } finally {
      driver.unlock();
    }
  }

  /**
   * Tells the peer that the data has ended. With {@code deliver}, waits until the peer's device has
   * all of it.
   */
  void finish(boolean deliver) throws IOException {
    long deadline = driver.enter(turn);
    try {
      while (writer.isKeeping() && link.takesData()) {
        deadline = driver.await(deadline);
      }
      link.finish();
      if (deliver) {
        driver.deliver(deadline);
      } else {
        link.checkNothingLost();
      }
    } finally {
      leave();
    }
  }

  private void admit(long messageBytes) throws IOException {
    if (link.out().isShortOfCredits() || !writer.isWritable()) {
      driver.pollForCaller();
    }
    link.checkTakesData();
    if (link.isFinished()) {
      throw new IOException("the channel's output has been shut down");
    }
    if (messageBytes > peersLimit) {
      throw new IOException(
          "a message of %s bytes is above the peer's limit of %s; see ChannelOptions.maxMessageBytes"
              .formatted(messageBytes, peersLimit));
    }
  }

  /**
   * Marks the call's bytes as sent, so that closing must deliver them, and posts what is staged.
   */
  private void accept() {
    link.markAccepted();
    link.out().flush();
  }

  private void leave() {
    source.clear();
    driver.leave(turn);
  }

  private void sendRest(boolean stream, long deadline) throws IOException {
    driver.beginMessage();
    try {
      while (source.remaining() > 0) {
        deadline = driver.awaitAlive(deadline);
        if (stream) {
          writer.write(source);
        } else {
          writer.goOn(source);
        }
      }
    } finally {
      driver.endMessage(source.remaining() == 0);
    }
  }

  private void handOver(long deadline) throws IOException {
    boolean sent = false;
    driver.beginMessage();
    try {
      while (!writer.tryHandOver(source)) {
        deadline = driver.awaitAlive(deadline);
      }
      while (link.out().isLending()) {
        deadline = driver.awaitAlive(deadline);
      }
      accept();
      sent = true;
    } finally {
      driver.endMessage(sent);
    }
  }
}
