package io.verbs4j.roce.engine;

import io.verbs4j.roce.wire.Packet;
import org.jspecify.annotations.Nullable;

/**
 * The requests that have arrived after a gap. The specification has them dropped; keeping them
 * looks the same to a requester that resends them all, and lets ours resend only the missing one.
 */
final class EarlyPackets {
  private static final int SLOTS = CongestionWindow.MOST_QUEUED_PACKETS;

  private final PacketPool pool;
  // Most connections never see a gap.
  private @Nullable Packet[] slots = {};
  private int size;
  private long end;

  EarlyPackets(PacketPool pool) {
    this.pool = pool;
  }

  boolean isEmpty() {
    return size == 0;
  }

  /** Keeps a packet that is ahead of the expected one, if there is room. */
  void keep(Packet packet, long sequence, long expected) {
    if (slots.length == 0) {
      slots = new Packet[SLOTS];
    }
    if (sequence - expected < SLOTS && slots[slot(sequence)] == null) {
      Packet copy = pool.copyOf(packet);
      if (copy != null) {
        slots[slot(sequence)] = copy;
        end = size++ == 0 ? sequence + 1 : Math.max(end, sequence + 1);
      }
    }
  }

  /** The expected packet, if it is here. It is valid until {@link #remove}. */
  @Nullable Packet peek(long expected) {
    if (size > 0 && expected >= end) {
      clear(); // Only a faulty peer sends requests with the numbers of a read's responses.
    }
    Packet packet = size == 0 ? null : slots[slot(expected)];
    return packet != null && Packet.distance(expected, packet.sequence) == 0 ? packet : null;
  }

  void remove(long sequence) {
    Packet packet = size == 0 ? null : slots[slot(sequence)];
    if (packet != null) {
      slots[slot(sequence)] = null;
      size--;
      pool.giveBack(packet);
    }
  }

  void clear() {
    for (int slot = 0; size > 0; slot++) {
      remove(slot);
    }
  }

  private static int slot(long sequence) {
    return (int) sequence & (SLOTS - 1);
  }
}
