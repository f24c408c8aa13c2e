package io.verbs4j.roce.engine;

import io.verbs4j.roce.wire.Operation;
import io.verbs4j.roce.wire.Packet;
import io.verbs4j.roce.wire.Syndrome;

/**
 * The responses to reads and atomics that are still to be sent, in order. The start of each goes at
 * once, since the requester asked for it; the rest of a long one is paced.
 */
final class Responses {
  private static final int PACKETS_PER_TURN = 256;
  private static final int ATOMIC = -1;

  private final PacketPath packetPath;
  private final Pacer pacer = new Pacer();
  private final long[] sequences;
  // For an atomic, the address is its result and the length is ATOMIC.
  private final long[] addresses;
  private final int[] keys;
  private final int[] lengths;
  private final int[] messageCounts;
  private final boolean[] repeats;
  private int head;
  private int size;
  private int packetsSent;
  private boolean blocked;

  /**
   * Has room for more responses than the requester may ask for, since stale duplicates take some.
   */
  Responses(PacketPath packetPath, int resources) {
    this.packetPath = packetPath;
    int capacity = 2 * resources + 2;
    sequences = new long[capacity];
    addresses = new long[capacity];
    keys = new int[capacity];
    lengths = new int[capacity];
    messageCounts = new int[capacity];
    repeats = new boolean[capacity];
  }

  boolean isEmpty() {
    return size == 0;
  }

  boolean isFull() {
    return size == sequences.length;
  }

  void addRead(long sequence, Packet request, int messages, boolean repeat) {
    add(sequence, request.address, request.key, request.length, messages, repeat);
  }

  void addAtomic(long sequence, long result, int messages) {
    add(sequence, result, 0, ATOMIC, messages, false);
  }

  /** The requester has gone back to a sequence number, and will ask again for what follows. */
  void forgetFrom(long sequence) {
    while (size > 0 && end(slot(size - 1)) > sequence) {
      size--;
    }
    if (size == 0) {
      packetsSent = 0;
      blocked = false;
    }
  }

  void slowDown() {
    pacer.slowDown();
  }

  /** Whether the next packet's memory can no longer be read. */
  boolean isBlocked() {
    return blocked;
  }

  long nextSequence() {
    return sequences[head] + packetsSent;
  }

  /** Whether the next packet answers a duplicate request. */
  boolean isRepeating() {
    return repeats[head];
  }

  long delay(long now) {
    return size == 0 ? Service.IDLE : packetsSent < Pacer.BURST ? 0 : pacer.delay(now);
  }

  boolean transmit(long now) {
    int sent = 0;
    while (sent < PACKETS_PER_TURN
        && size > 0
        && !blocked
        && (packetsSent < Pacer.BURST || pacer.take(now))) {
      sendNext();
      sent++;
    }
    return sent > 0;
  }

  private void sendNext() {
    boolean atomic = lengths[head] == ATOMIC;
    boolean last = nextSequence() + 1 == end(head);
    Packet packet =
        packetPath.start(
            atomic ? Operation.ATOMIC_ACKNOWLEDGE : Operation.readResponse(packetsSent == 0, last),
            nextSequence());
    packet.syndrome = Syndrome.ACK;
    packet.messages = messageCounts[head];
    packet.operand = addresses[head];
    packet.payloadLength = atomic ? 0 : packetPath.partLength(lengths[head], packetsSent);
    packetPath.begin();
    long from = addresses[head] + (long) packetsSent * packetPath.mtu;
    blocked =
        !packetPath
            .endpoint()
            .remoteAccess()
            .read(keys[head], from, packet.payload, packet.payloadOffset, packet.payloadLength);
    if (blocked) {
      return;
    }
    packetPath.commit();
    packetsSent++;
    if (last) {
      head = slot(1);
      size--;
      packetsSent = 0;
    }
  }

  private void add(long sequence, long address, int key, int length, int messages, boolean repeat) {
    int slot = slot(size++);
    sequences[slot] = sequence;
    addresses[slot] = address;
    keys[slot] = key;
    lengths[slot] = length;
    messageCounts[slot] = messages;
    repeats[slot] = repeat;
  }

  private long end(int slot) {
    return sequences[slot] + packetPath.packetsFor(lengths[slot]);
  }

  private int slot(int position) {
    return (head + position) % sequences.length;
  }
}
