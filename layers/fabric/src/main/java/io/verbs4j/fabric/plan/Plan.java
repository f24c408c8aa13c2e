package io.verbs4j.fabric.plan;

import io.verbs4j.fabric.spi.Pipe;
import java.util.Arrays;

/**
 * One rank's part in a collective: a list of sends and a list of receives, each run in order.
 *
 * <p>A transfer trails the latest one of the other direction, chunk by chunk. So a send forwards
 * what is being received, and a receive overwrites what is being sent, in a pipeline. That is right
 * when their ranges start at the same byte or are apart; otherwise put a {@link #fence} between.
 * One that is added <em>apart</em> waits only for the last fence, and is left out if it is empty.
 */
public final class Plan {
  private Transfer[] sends = {};
  private Transfer[] receives = {};
  private int sendCount;
  private int receiveCount;
  private int fencedSends;
  private int fencedReceives;
  private long scratchBytes;
  private int chunkBytes = Pipe.CHUNK_BYTES;
  private long checksum;

  /** Empties the plan, for an operation whose operands have {@code operandBytes} bytes. */
  void clear(int operandBytes) {
    chunkBytes = Pipe.CHUNK_BYTES - Pipe.CHUNK_BYTES % operandBytes;
    sendCount = 0;
    receiveCount = 0;
    fencedSends = 0;
    fencedReceives = 0;
    scratchBytes = 0;
  }

  /** Adds a send. */
  public void send(int peer, Buffer buffer, long offset, long length) {
    sends = withRoom(sends, sendCount);
    fill(sends[sendCount++], peer, buffer, offset, length, receiveCount, fencedReceives);
  }

  /** Adds a receive. */
  public void receive(int peer, Buffer buffer, long offset, long length) {
    receives = withRoom(receives, receiveCount);
    fill(receives[receiveCount++], peer, buffer, offset, length, sendCount, fencedSends);
  }

  /** Adds a receive that is reduced with a source on its way to the target. */
  void combine(
      int peer, Buffer source, long sourceOffset, Buffer target, long offset, long length) {
    receive(peer, target, offset, length);
    receives[receiveCount - 1].source = source;
    receives[receiveCount - 1].sourceOffset = sourceOffset;
  }

  /** As {@link #combine}, with the source as the right operand. */
  void combineAfter(
      int peer, Buffer source, long sourceOffset, Buffer target, long offset, long length) {
    combine(peer, source, sourceOffset, target, offset, length);
    receives[receiveCount - 1].peerIsLeft = true;
  }

  void sendApart(int peer, Buffer buffer, long offset, long length) {
    if (length > 0) {
      send(peer, buffer, offset, length);
      waitFor(sends[sendCount - 1], fencedReceives);
    }
  }

  void receiveApart(int peer, Buffer buffer, long offset, long length) {
    if (length > 0) {
      receive(peer, buffer, offset, length);
      waitFor(receives[receiveCount - 1], fencedSends);
    }
  }

  void copyApart(Buffer source, long sourceOffset, Buffer target, long offset, long length) {
    if (length > 0) {
      copy(source, sourceOffset, target, offset, length);
      waitFor(receives[receiveCount - 1], fencedSends);
    }
  }

  /**
   * Adds the review of the summed checksums; the sum starts from this rank's own. Later receives
   * wait for the review.
   */
  void review(long ownChecksum) {
    checksum = ownChecksum;
    receive(Transfer.REVIEW, Buffer.EMPTY, 0, 0);
    waitFor(receives[receiveCount - 1], sendCount);
  }

  /** Piggybacks a short slice of the input on the checksum that goes to a peer. */
  void sendWithChecksum(int peer, long offset, long length) {
    addPiggyback(sends, peer, offset, length);
  }

  /** Directs the slice that is piggybacked on a peer's checksum to the output. */
  void receiveWithChecksum(int peer, long offset, long length) {
    addPiggyback(receives, peer, offset, length);
  }

  /** Adds a copy, which is run with the receives. */
  void copy(Buffer source, long sourceOffset, Buffer target, long offset, long length) {
    combine(Transfer.LOCAL, source, sourceOffset, target, offset, length);
  }

  /** Makes the transfers added later wait for all those added so far. */
  void fence() {
    fencedSends = sendCount;
    fencedReceives = receiveCount;
  }

  int sendCount() {
    return sendCount;
  }

  int receiveCount() {
    return receiveCount;
  }

  Transfer sendAt(int index) {
    return sends[index];
  }

  Transfer receiveAt(int index) {
    return receives[index];
  }

  long scratchBytes() {
    return scratchBytes;
  }

  /** The longest message, which splits no operand. */
  int chunkBytes() {
    return chunkBytes;
  }

  long checksum() {
    return checksum;
  }

  private static void addPiggyback(Transfer[] list, int peer, long offset, long length) {
    int first = 0;
    while (list[first].peer != peer) {
      first++;
    }
    list[first].sourceOffset = offset;
    list[first].length += length;
  }

  private static void waitFor(Transfer transfer, int others) {
    transfer.after = others;
    transfer.trails = false;
  }

  private void fill(
      Transfer transfer,
      int peer,
      Buffer buffer,
      long offset,
      long length,
      int others,
      int fenced) {
    transfer.peer = peer;
    transfer.buffer = buffer;
    transfer.offset = offset;
    transfer.length = length;
    transfer.source = null;
    transfer.peerIsLeft = false;
    transfer.trails = others > fenced;
    transfer.after = transfer.trails ? others - 1 : others;
    if (buffer == Buffer.SCRATCH) {
      scratchBytes = Math.max(scratchBytes, offset + length);
    }
  }

  private static Transfer[] withRoom(Transfer[] list, int used) {
    if (used < list.length) {
      return list;
    }
    Transfer[] longer = Arrays.copyOf(list, Math.max(8, 2 * used));
    for (int i = used; i < longer.length; i++) {
      longer[i] = new Transfer();
    }
    return longer;
  }
}
