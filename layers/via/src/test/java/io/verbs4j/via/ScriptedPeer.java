package io.verbs4j.via;

import static io.verbs4j.via.Descriptor.CONTROL_IMMEDIATE;
import static io.verbs4j.via.Descriptor.CONTROL_OP_RDMAREAD;
import static io.verbs4j.via.Descriptor.CONTROL_OP_RDMAWRITE;
import static io.verbs4j.via.Descriptor.I32;
import static io.verbs4j.via.Descriptor.I64;
import static io.verbs4j.via.Descriptor.STATUS_OP_MASK;
import static io.verbs4j.via.Descriptor.STATUS_OP_RECEIVE;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.Access;
import io.verbs4j.Completion;
import io.verbs4j.CompletionQueue;
import io.verbs4j.ConnectionOptions;
import io.verbs4j.MemoryRegion;
import io.verbs4j.PortSpace;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.QueuePair;
import io.verbs4j.RdmaException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * A plain queue pair that sends a script's packets to a real VI over shared memory, and checks what
 * the VI makes of them. A step is a byte: the VI posts a descriptor, or a length and a packet
 * follow. Handles, keys and addresses differ from run to run, so a script gives them relatively.
 */
final class ScriptedPeer implements AutoCloseable {
  static final int RECEIVE = 0;
  static final int SEND = 1;
  static final int WRITE = 2;
  static final int READ = 3;
  static final int PACKET = 4;
  static final int BYTES = 64;

  private static final int MOST_STEPS = 96;
  private static final int MTU = 2 * BYTES;
  private static final int PEERS_HANDLE = 5;
  private static final int SLOT = 256;
  private static final long EMPTY_WRITE = -1;
  private static final byte GUARD = 0x5A;

  private final End end = new End("shm");
  private final End.Buffer local = end.buffer(5 * BYTES);
  private final End.Buffer exposed = end.exposed(BYTES);
  private final End.Buffer foreign = end.buffer(BYTES, new MemAttributes(end.newTag(), true, true));
  private final List<End.Buffer> askable = List.of(exposed, local, foreign);

  // A receive has two segments, with guard bytes around each.
  private final End.Buffer first = local.part(BYTES, BYTES / 4);
  private final End.Buffer second = local.part(3 * BYTES, BYTES - first.size());

  private final ProtectionDomain domain = end.nic.device().defaultDomain();
  private final CompletionQueue completions;
  private final MemoryRegion outbox;
  private final MemoryRegion inbox;
  private final MemoryRegion target;
  private final List<Descriptor> posted = new ArrayList<>();
  private boolean answered;

  ScriptedPeer() throws RdmaException {
    completions = end.nic.device().newCompletionQueue(4 * MOST_STEPS);
    outbox = domain.allocate(MOST_STEPS * SLOT);
    inbox = domain.allocate(ViConnection.SLOTS * SLOT, Access.LOCAL_WRITE);
    target = domain.allocate(BYTES, Access.LOCAL_WRITE, Access.REMOTE_WRITE, Access.REMOTE_READ);
  }

  /** Returns the error bits of each descriptor that the script posted. */
  List<Integer> play(Reliability level, ByteBuffer script) throws Exception {
    askable.forEach(buffer -> buffer.memory().fill(GUARD));
    posted.clear();
    boolean readable = level != Reliability.UNRELIABLE;
    ViHandle vi = end.create(new ViAttributes(level, MTU, 0, end.tag, true, readable), null, null);
    // The lock keeps the background thread out, so that a script always runs the same way.
    try (var _ = end.nic.hold();
        QueuePair pair = domain.queuePair().completions(completions).depth(MOST_STEPS).build()) {
      ViConnection link = connect(vi, pair);
      for (int step = 0; step < MOST_STEPS && script.hasRemaining() && !link.isLost(); step++) {
        take(script, step, pair);
        exchange(pair, link);
      }
      link.abort("the script is over");
    }
    completions.poll(_ -> {}, Integer.MAX_VALUE);
    ErrorDescriptor error;
    do {
      error = End.next(end.errors);
      assertThat(error.errorCode())
          .as(error.detail())
          .isNotSameAs(ErrorDescriptor.Code.CATASTROPHIC);
    } while (error.errorCode() != ErrorDescriptor.Code.CONN_LOST);
    checkGuards();
    List<Integer> faults = posted.stream().map(this::reclaim).toList();
    End.ok(Vip.disconnect(vi));
    End.ok(Vip.destroyVi(vi));
    return faults;
  }

  /** By hand, because the connection manager's threads and timers would take most of a run. */
  private ViConnection connect(ViHandle vi, QueuePair pair) throws RdmaException {
    for (long at = 0; at < inbox.length(); at += SLOT) {
      pair.postReceive(at, inbox, at, SLOT);
    }
    ViConnection link = ViConnection.open(vi, true);
    link.pair.connect(pair.address());
    pair.connect(link.pair.address());
    vi.link = link;
    vi.state = ViState.CONNECTED;
    link.established(end.nic.device().newConnection(PortSpace.RELIABLE, ConnectionOptions.DEFAULT));
    return link;
  }

  private void take(ByteBuffer script, int step, QueuePair pair) {
    switch (script.get() & 7) {
      case RECEIVE -> end.postRecv(descriptor(0));
      case SEND -> end.postSend(descriptor(0));
      case WRITE -> end.postSend(rdma(CONTROL_OP_RDMAWRITE | CONTROL_IMMEDIATE));
      case READ -> end.postSend(rdma(CONTROL_OP_RDMAREAD));
      default -> {
        int wanted = script.hasRemaining() ? Byte.toUnsignedInt(script.get()) : 0;
        byte[] packet = new byte[Math.min(wanted, script.remaining())];
        script.get(packet);
        long at = (long) step * SLOT;
        MemorySegment slot = outbox.segment().asSlice(at, SLOT).fill((byte) 0);
        makeAbsolute(slot.copyFrom(MemorySegment.ofArray(packet)));
        pair.postSend(0, outbox, at, packet.length);
      }
    }
  }

  private void makeAbsolute(MemorySegment packet) {
    int kind = Packet.kind(Packet.type(packet, 0));
    int word = Packet.word(packet, 0);
    if (kind == Packet.ASK && word >= 0 && word < askable.size()) {
      name(packet, askable.get(word).handle(), askable.get(word).address());
    } else if (kind == Packet.GRANT) {
      name(packet, word + target.remoteKey(), target.address());
    }
  }

  private static void name(MemorySegment packet, int word, long base) {
    packet.set(I32, 8, word);
    packet.set(I64, Packet.HEADER_BYTES, base + packet.get(I64, Packet.HEADER_BYTES));
  }

  private Descriptor rdma(int control) {
    return descriptor(1).control(control).addressSegment(target.address(), PEERS_HANDLE);
  }

  private Descriptor descriptor(int index) {
    long at = (long) posted.size() * SLOT;
    end.descriptors.memory().asSlice(at, SLOT).fill((byte) 0);
    Descriptor descriptor =
        Descriptor.at(end.descriptors.memory(), at)
            .dataSegment(index, first.address(), first.handle(), first.size())
            .dataSegment(index + 1, second.address(), second.handle(), second.size())
            .segCount(index + 2)
            .length(BYTES);
    posted.add(descriptor);
    return descriptor;
  }

  /**
   * Lets both ends run until the VI's device has answered, and a few rounds have then brought the
   * peer nothing. Quiet alone would not do: the device's own thread links the two queue pairs.
   */
  private void exchange(QueuePair pair, ViConnection link) {
    long deadline = System.nanoTime() + End.PATIENCE * 1_000_000;
    answered = false;
    pair.postWrite(EMPTY_WRITE, outbox, 0, 0, 0, 0);
    int quiet = 0;
    while (quiet < 3) {
      assertThat(deadline - System.nanoTime()).as("time left for an answer").isPositive();
      end.nic.poll();
      boolean heard = completions.poll(done -> heard(done, pair), ViConnection.SLOTS) > 0;
      quiet = !heard && (answered || link.isLost()) ? quiet + 1 : 0;
    }
  }

  private void heard(Completion done, QueuePair pair) {
    answered |= done.id() == EMPTY_WRITE;
    if (!done.isSuccess() || !done.isReceive()) {
      return;
    }
    MemorySegment packet = inbox.segment().asSlice(done.id(), done.length());
    if (Packet.kind(Packet.type(packet, 0)) == Packet.GRANT) {
      assertThat(packet.get(I64, Packet.HEADER_BYTES)).as("granted").isEqualTo(exposed.address());
      assertThat(packet.get(I64, Packet.HEADER_BYTES + 8)).isEqualTo(exposed.size());
    }
    pair.postReceive(done.id(), inbox, done.id(), SLOT);
  }

  private void checkGuards() {
    first.memory().fill(GUARD);
    second.memory().fill(GUARD);
    for (End.Buffer buffer : askable) {
      byte[] guards = new byte[buffer.size()];
      Arrays.fill(guards, GUARD);
      assertThat(Arrays.mismatch(buffer.bytes(), guards)).as("a changed guard byte").isNegative();
    }
  }

  /** Each descriptor comes back once, finished, and claims no more than it could hold. */
  private int reclaim(Descriptor descriptor) {
    int operation = descriptor.status() & STATUS_OP_MASK;
    boolean receive = (operation & STATUS_OP_RECEIVE) != 0;
    assertThat(receive ? end.received() : end.sent()).isSameAs(descriptor);
    assertThat(descriptor.length()).isBetween(0, operation == STATUS_OP_RECEIVE ? BYTES : MTU);
    return End.faults(descriptor);
  }

  @Override
  public void close() {
    end.close();
  }
}
