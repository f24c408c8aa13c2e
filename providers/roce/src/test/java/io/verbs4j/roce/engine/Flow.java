package io.verbs4j.roce.engine;

import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.Completion;
import io.verbs4j.CompletionStatus;
import io.verbs4j.MemoryRegion;
import io.verbs4j.QueuePair;
import io.verbs4j.SendBatch;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;

/**
 * Random requests in one direction of a reliable connection, and the checks on their effects. Each
 * has a slot of its own at both ends. The target's program reuses a slot as soon as it may, so a
 * duplicate that is applied again shows.
 */
final class Flow {
  static final int REQUESTS = 24;
  static final int SLOT = 24 * 1024;
  static final int BYTES = 2 * REQUESTS * SLOT + Long.BYTES;

  private static final int WORD = BYTES - Long.BYTES;
  private static final byte REUSED = 0x5A;
  private static final MemorySegment NOISE = noise();

  private enum Kind {
    SEND,
    SEND_WITH_IMMEDIATE,
    WRITE_WITH_IMMEDIATE,
    WRITE,
    READ,
    FETCH_AND_ADD,
    COMPARE_AND_SWAP;

    boolean takesReceive() {
      return compareTo(WRITE) < 0;
    }

    boolean isAtomic() {
      return compareTo(READ) > 0;
    }
  }

  /** The value is where in the noise its bytes are, or what an atomic must find. */
  private record Request(int id, Kind kind, int length, int value) {
    long here() {
      return (long) id * SLOT;
    }

    long there() {
      return (long) (REQUESTS + id) * SLOT;
    }

    MemorySegment bytes() {
      return NOISE.asSlice(value, length);
    }
  }

  final List<CompletionStatus> statuses = new ArrayList<>();

  /** The request that is to carry a wrong key, if it is one that has a key. */
  int spoiled = -1;

  private final MemoryRegion memory;
  private final QueuePair sender;
  private final QueuePair receiver;
  private final List<Request> requests = new ArrayList<>();
  private final List<Request> messages;
  private int posted;
  private int receivesPosted;
  private int received;
  private int atomics;

  Flow(
      SplittableRandom random, int mtu, MemoryRegion memory, QueuePair sender, QueuePair receiver) {
    this.memory = memory;
    this.sender = sender;
    this.receiver = receiver;
    memory.segment().set(JAVA_LONG, WORD, 0);
    for (int id = 0; id < REQUESTS; id++) {
      // The first needs a receive and the last a key, for the runs that withhold one.
      Kind kind =
          id == 0
              ? Kind.SEND
              : id == REQUESTS - 1
                  ? Kind.WRITE
                  : Kind.values()[random.nextInt(Kind.values().length)];
      int length =
          switch (random.nextInt(8)) {
            case 0 -> random.nextInt(SLOT);
            case 1, 2, 3 -> Math.max(0, mtu * random.nextInt(4) + random.nextInt(-1, 2));
            default -> random.nextInt(3 * mtu);
          };
      Request request =
          kind.isAtomic()
              ? new Request(id, kind, Long.BYTES, atomics++)
              : new Request(
                  id, kind, id == REQUESTS - 1 ? length | 1 : length, random.nextInt(SLOT));
      requests.add(request);
      slice(request.here(), request).fill((byte) 0);
      slice(request.there(), request).fill((byte) 0);
      slice(kind == Kind.READ ? request.there() : request.here(), request)
          .copyFrom(request.bytes());
    }
    messages = requests.stream().filter(request -> request.kind.takesReceive()).toList();
  }

  private static MemorySegment noise() {
    byte[] bytes = new byte[2 * SLOT];
    new SplittableRandom(0).nextBytes(bytes);
    return MemorySegment.ofArray(bytes);
  }

  void postNext() {
    Request request = requests.get(posted++);
    long address = memory.address() + request.there();
    long word = memory.address() + WORD;
    int key = request.id == spoiled ? ~memory.remoteKey() : memory.remoteKey();
    SendBatch batch = sender.newSendBatch(1);
    switch (request.kind) {
      case SEND -> batch.send(request.id);
      case SEND_WITH_IMMEDIATE -> batch.send(request.id).immediate(request.value);
      case WRITE_WITH_IMMEDIATE -> batch.write(request.id, address, key).immediate(request.value);
      case WRITE -> batch.write(request.id, address, key);
      case READ -> batch.read(request.id, address, key);
      case FETCH_AND_ADD -> batch.fetchAndAdd(request.id, word, key, 1);
      case COMPARE_AND_SWAP ->
          batch.compareAndSwap(request.id, word, key, request.value, request.value + 1L);
    }
    batch.buffer(memory, request.here(), request.length).post();
  }

  /** Does nothing once every message has one. */
  void postReceive() {
    if (receivesPosted < messages.size()) {
      Request message = messages.get(receivesPosted++);
      receiver.postReceive(message.id, memory, message.there(), SLOT);
    }
  }

  void completed(Completion completion) {
    assertThat(completion.id()).as("the next to complete").isEqualTo(statuses.size());
    Request request = requests.get(statuses.size());
    statuses.add(completion.status());
    if (!completion.isSuccess()) {
      return;
    }
    if (request.kind.isAtomic()) {
      assertThat(memory.segment().get(JAVA_LONG, request.here()))
          .as("%s", request)
          .isEqualTo(request.value);
    } else if (request.kind == Kind.READ) {
      checkAndReuse(request.here(), request);
    } else if (request.kind == Kind.WRITE) {
      checkAndReuse(request.there(), request);
    }
  }

  void received(Completion completion) {
    if (completion.status() == CompletionStatus.FLUSHED) {
      return;
    }
    Request message = messages.get(received++);
    assertThat(completion.status()).isEqualTo(CompletionStatus.SUCCESS);
    assertThat(completion.id()).as("the next to arrive").isEqualTo(message.id);
    assertThat(completion.length()).isEqualTo(message.length);
    assertThat(completion.hasImmediate() ? completion.immediate() : -1)
        .isEqualTo(message.kind == Kind.SEND ? -1 : message.value);
    checkAndReuse(message.there(), message);
  }

  boolean isFinished() {
    return statuses.size() == REQUESTS;
  }

  /** Must be called only when the network is still. */
  void checkEffects() {
    int atomicsDone = 0;
    for (Request request : requests) {
      if (statuses.get(request.id) != CompletionStatus.SUCCESS) {
        continue;
      }
      if (request.kind.isAtomic()) {
        atomicsDone++;
      } else {
        MemorySegment reused = MemorySegment.ofArray(new byte[request.length]).fill(REUSED);
        long at = request.kind == Kind.READ ? request.here() : request.there();
        assertThat(slice(at, request).mismatch(reused))
            .as("%s was placed exactly once", request)
            .isEqualTo(-1);
      }
    }
    assertThat(memory.segment().get(JAVA_LONG, WORD)).isBetween((long) atomicsDone, (long) atomics);
  }

  private void checkAndReuse(long at, Request request) {
    assertThat(slice(at, request).mismatch(request.bytes()))
        .as("%s is intact", request)
        .isEqualTo(-1);
    slice(at, request).fill(REUSED);
  }

  private MemorySegment slice(long at, Request request) {
    return memory.segment().asSlice(at, request.length);
  }
}
