package io.verbs4j.via;

import static io.verbs4j.via.Reliability.RELIABLE_RECEPTION;

import io.verbs4j.Access;
import io.verbs4j.Completion;
import io.verbs4j.CompletionQueue;
import io.verbs4j.Connection;
import io.verbs4j.DeviceInfo;
import io.verbs4j.Feature;
import io.verbs4j.MemoryRegion;
import io.verbs4j.PostFlags;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.QueuePair;
import io.verbs4j.RdmaException;
import io.verbs4j.Transport;
import java.lang.foreign.MemorySegment;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * One connection of a VI: a reliable queue pair, with a ring of buffers for each direction.
 *
 * <p>The rings' receives are always posted, and credits keep the peer from outrunning them. So it
 * is this layer that finds a VIPL receive missing or short, and it does the same on every device.
 * Guarded by the NIC handle's lock.
 */
final class ViConnection {
  static final int SLOTS = 32;

  // One slot of each ring is kept for CLOSE, which must never wait.
  private static final int WINDOW = SLOTS - 1;
  private static final int SIGNAL_EVERY = SLOTS / 2;
  // Not a power of two, so that the slots' first lines do not compete for one cache set.
  private static final int SLOT_BYTES = Packet.PAYLOAD_BYTES + 64;

  private static final String CUT_SHORT = "the library met an error, such as a full heap";

  private enum Phase {
    CONNECTING,
    OPEN,
    CLOSING,
    CLOSED
  }

  final ViHandle vi;
  final ProtectionTag tag;
  final QueuePair pair;

  final MemoryRegion outgoing;
  final boolean acknowledges;
  boolean touched;

  private final boolean completedMeansPlaced;
  private final boolean promisesDelivery;
  private final NicHandle nic;
  private final Sender sender;
  private final RemoteKeys keys;
  private final Receiver receiver;
  private final MemoryRegion incoming;
  private final int[] arrivedBytes = new int[SLOTS];
  private @Nullable Connection connection;
  private Phase phase = Phase.CONNECTING;
  private @Nullable String ended;
  private String reason = "";
  private long closeBy;
  private long issued;
  private long finished;
  private long arrived;
  private long consumed;
  private long posted;
  private int credits;
  private int owed;
  private int acknowledged;
  private boolean maySend;
  private boolean refusing;
  private boolean peerClosed;
  private boolean delivered;
  private boolean cutShort;
  private boolean wasConnected;
  private boolean released;

  private ViConnection(ViHandle vi, QueuePair pair, MemoryRegion outgoing, MemoryRegion incoming) {
    this.vi = vi;
    this.pair = pair;
    this.outgoing = outgoing;
    this.incoming = incoming;
    nic = vi.nic();
    tag = vi.tag;
    acknowledges = vi.attributes().reliabilityLevel() == RELIABLE_RECEPTION;
    promisesDelivery = vi.attributes().reliabilityLevel() == Reliability.RELIABLE_DELIVERY;
    completedMeansPlaced = pair.device().info().has(Feature.COMPLETED_MEANS_PLACED);
    keys = new RemoteKeys(this);
    sender = new Sender(this, vi.sendQueue(), pair);
    receiver = new Receiver(this, vi);
  }

  /** Creates a link, with its rings and queue pair, ready to be connected. */
  static ViConnection open(ViHandle vi, boolean active) throws RdmaException {
    ProtectionDomain domain = vi.domain();
    CompletionQueue completions = vi.nic().roomForLink();
    MemoryRegion outgoing = null;
    MemoryRegion incoming = null;
    QueuePair pair = null;
    try {
      outgoing = domain.allocate((long) SLOTS * SLOT_BYTES, Access.LOCAL_WRITE, Access.READ_SINK);
      incoming = domain.allocate((long) SLOTS * SLOT_BYTES, Access.LOCAL_WRITE);
      pair = domain.queuePair().completions(completions).depth(SLOTS).gatherEntries(2, 1).build();
      ViConnection link = new ViConnection(vi, pair, outgoing, incoming);
      pair.attach(link);
      link.postReceives();
      // On iWARP the accepting end must not send first, so it starts with no credit.
      link.maySend = active;
      link.credits = active ? WINDOW : 0;
      link.owed = active ? WINDOW : 0;
      vi.nic().addLink(link);
      return link;
    } catch (RdmaException | RuntimeException e) {
      release(pair, outgoing, incoming);
      throw e;
    }
  }

  /**
   * Whether RDMA reads may land straight in the user's memory. Not on iWARP, where a region that
   * reads land in is open to the peer's writes.
   */
  static boolean readsInPlace(DeviceInfo device) {
    return device.transport() != Transport.IWARP;
  }

  boolean isReliable() {
    return vi.isReliable();
  }

  /** The memory of the outgoing ring. */
  MemorySegment outgoingRing() {
    return outgoing.segment();
  }

  /** Starts a descriptor that has been appended to the send queue. */
  void post(PostedDescriptor work) {
    sender.posted(work);
    advance();
  }

  /** See {@link RemoteKeys#find}. */
  boolean findKey(PostedDescriptor work) {
    return keys.find(work);
  }

  /** See {@link RemoteKeys#isAskingFor}. */
  boolean isAskingKeyFor(PostedDescriptor work) {
    return keys.isAskingFor(work);
  }

  /** Tells the peer that the keys of a memory handle may be invalid. */
  void revokeKeys(int handle) {
    keys.revoke(handle);
    advance();
  }

  /** Whether any packet has come from the peer. */
  boolean hasReceived() {
    return arrived > 0;
  }

  boolean isLost() {
    return ended != null || phase == Phase.CLOSED;
  }

  void established(Connection made) {
    connection = made;
    made.attach(this);
    phase = Phase.OPEN;
    advance();
  }

  /** Sends an empty update, which shows the peer that this end is alive. */
  void greet() {
    if (phase == Phase.OPEN && ended == null && hasCredit()) {
      send(Packet.UPDATE, 0, 0, 0);
    }
  }

  /** Notes a completion. {@link #advance} acts on it once the poll is over. */
  void completed(Completion completion) {
    if (phase == Phase.CLOSED) {
      return;
    }
    if (!completion.isSuccess()) {
      if (!completion.isReceive()) {
        sender.failed(slot(completion.id()), completion.status());
      }
      RdmaException failure = pair.failure();
      lose(failure == null ? completion.status().toString() : String.valueOf(failure.getMessage()));
    } else if (completion.isReceive()) {
      arrivedBytes[slot(arrived++)] = completion.length();
    } else {
      finished = completion.id() + 1;
      sender.succeeded(slot(completion.id()));
    }
  }

  /** Notes that the connection has ended. Packets that arrived before are still delivered. */
  void lose(String why) {
    if (ended == null) {
      ended = why;
    }
  }

  /**
   * Consumes the packets that have arrived, posts what can be posted, and ends the link if it is
   * due to end.
   */
  void advance() {
    if (phase == Phase.CLOSED) {
      abort(reason);
      return;
    }
    if (phase == Phase.CONNECTING) {
      Objects.requireNonNull(vi.attempt).checkConfirmation();
      return;
    }
    try {
      while (phase == Phase.OPEN && consumed < arrived && !cutShort) {
        consume(slot(consumed++));
      }
      while (phase == Phase.CLOSING && consumed < arrived) {
        consumeWhileClosing(slot(consumed++));
      }
      if (phase == Phase.OPEN && ended == null) {
        keys.answer();
        sender.run();
        update();
      }
    } catch (IllegalStateException e) {
      // The device failed, or another thread freed memory that is still registered.
      vi.raise(ErrorDescriptor.Code.CATASTROPHIC, null, 0, String.valueOf(e.getMessage()));
      lose(String.valueOf(e.getMessage()));
    } catch (Error e) {
      // A step that was cut short cannot be repeated, and what follows it would leave a gap.
      cutShort = true;
      lose(CUT_SHORT);
    }
    delivered |= phase == Phase.CLOSING && finished == issued && completedMeansPlaced;
    if (phase == Phase.CLOSING && (ended != null || (finished == issued && !awaitsPeer()))) {
      abort(reason);
    } else if (phase == Phase.OPEN && ended != null && sender.awaitsDevice()) {
      // The disconnect event can overtake the completion that gives its cause. Closing the queue
      // pair flushes out all completions.
      pair.close();
    } else if (phase == Phase.OPEN && ended != null) {
      abort(ended);
    }
  }

  private void consume(int slot) {
    MemorySegment ring = incoming.segment();
    long at = offset(slot);
    int payload = arrivedBytes[slot] - Packet.HEADER_BYTES;
    credits += Packet.credits(ring, at);
    maySend = true;
    if (payload < 0 || credits > WINDOW || !sender.acknowledge(Packet.taken(ring, at))) {
      violated("a packet with a wrong length, credit or acknowledgement");
      return;
    }
    int type = Packet.type(ring, at);
    switch (Packet.kind(type)) {
      case Packet.DATA -> receiver.data(type, ring, at, payload);
      case Packet.WRITTEN -> receiver.written(Packet.word(ring, at), Packet.length(ring, at));
      case Packet.PROBE -> receiver.probed();
      case Packet.UPDATE -> {}
      case Packet.CLOSE -> {
        boolean faulty = Packet.word(ring, at) != 0;
        if (faulty) {
          sender.messageRefused();
        } else if (!completedMeansPlaced && ended == null) {
          send(Packet.CLOSE, 0, 1, 0);
        }
        abort(faulty ? "the peer had no receive that fitted" : "the peer disconnected");
      }
      default -> keys.consume(type, ring, at, payload);
    }
  }

  /** Reads only acknowledgements and the peer's close: a closing link delivers no more data. */
  private void consumeWhileClosing(int slot) {
    MemorySegment ring = incoming.segment();
    long at = offset(slot);
    if (arrivedBytes[slot] >= Packet.HEADER_BYTES
        && sender.acknowledge(Packet.taken(ring, at))
        && Packet.kind(Packet.type(ring, at)) == Packet.CLOSE) {
      peerClosed = true;
      delivered |= Packet.length(ring, at) == 1 || sender.areMessagesAcknowledged();
    }
  }

  private boolean awaitsPeer() {
    return !peerClosed && (refusing || !(delivered || sender.isAcknowledged()));
  }

  private void update() {
    if (phase == Phase.OPEN
        && ((acknowledges && acknowledged != receiver.taken())
            || owed + consumed + SLOTS - posted > WINDOW / 2)) {
      replenish();
      // Only an update may spend the last credit. An update returns credits, so the peer can always
      // answer.
      if (credits > 0 && hasSlot()) {
        send(Packet.UPDATE, 0, 0, 0);
      }
    }
  }

  /**
   * Posts the free buffers of the incoming ring again. This is not done as each is consumed, which
   * would delay the delivery.
   */
  void replenish() {
    if (phase == Phase.OPEN && ended == null) {
      owed += postReceives();
    }
  }

  private int postReceives() {
    int count = (int) (consumed + SLOTS - posted);
    for (int i = 0; i < count; i++) {
      pair.postReceive(
          posted, incoming, offset(slot(posted)), Packet.HEADER_BYTES + Packet.PAYLOAD_BYTES);
      posted++;
    }
    return count;
  }

  /** Whether another verbs request may be posted. */
  boolean hasSlot() {
    return issued - finished < WINDOW;
  }

  /** Whether another packet may be sent. */
  boolean hasCredit() {
    return credits > 1 && hasSlot();
  }

  long issued() {
    return issued;
  }

  long finished() {
    return finished;
  }

  /** Takes the id of a verbs request, and with it a slot of the outgoing ring. */
  long nextRequest() {
    return issued++;
  }

  /** Where in the outgoing ring the next packet's payload goes. */
  long nextPayload() {
    return offset(slot(issued)) + Packet.HEADER_BYTES;
  }

  /** Sends a packet whose payload is in place. Nothing waits for it, so few are signalled. */
  void send(int type, int word, int length, int payload) {
    long at = stamp(type, word, length);
    long id = nextRequest();
    boolean signalled = id % SIGNAL_EVERY == 0 || type == Packet.CLOSE;
    pair.postSend(
        id,
        outgoing,
        at,
        Packet.HEADER_BYTES + payload,
        signalled ? PostFlags.NONE : PostFlags.UNSIGNALLED);
  }

  /** Spends a credit on the next packet's header, and returns where that is. */
  long stamp(int type, int word, int length) {
    long at = offset(slot(issued));
    acknowledged = receiver.taken();
    Packet.write(outgoing.segment(), at, type, owed, acknowledged, word, length);
    owed = 0;
    credits--;
    return at;
  }

  static int slot(long sequence) {
    return (int) sequence & (SLOTS - 1);
  }

  static long offset(int slot) {
    return (long) slot * SLOT_BYTES;
  }

  void violated(String what) {
    vi.raise(ErrorDescriptor.Code.RDMA_TRANSPORT, null, 0, "the peer sent " + what);
    abort("the peer broke the protocol");
  }

  /**
   * Starts an orderly close: tells the peer how many of its messages were taken. The link ends once
   * the peer has that.
   */
  void close(int errorBits, String why) {
    if (phase != Phase.OPEN) {
      return;
    }
    if (!maySend || ended != null) {
      abort(why);
      return;
    }
    phase = Phase.CLOSING;
    // The peer may be in mid-message. If we left first, its device would fail before it heard why.
    refusing = errorBits != 0;
    reason = why;
    closeBy = System.nanoTime() + nic.patience().toNanos();
    vi.markBroken();
    send(Packet.CLOSE, errorBits, 0, 0);
    nic.linger(this);
  }

  /** Aborts a closing link whose deadline has passed, and returns whether the link is closed. */
  boolean expire(long now) {
    if (now - closeBy >= 0) {
      abort(reason);
    }
    return phase == Phase.CLOSED;
  }

  /**
   * Waits for the close to end, by the link's deadline at the latest, and despite interrupts. Call
   * without the lock.
   *
   * @return false if the peer may lack a send or write that was reported as done
   */
  boolean awaitClosed() {
    boolean interrupted = false;
    do {
      interrupted |= Thread.interrupted();
      nic.await(() -> phase == Phase.CLOSED, Vip.INFINITE);
    } while (Thread.currentThread().isInterrupted());
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
    try (var _ = nic.hold()) {
      abort(reason);
      return !promisesDelivery || delivered || sender.isAcknowledged();
    }
  }

  /** Ends the link at once. Descriptors finish only after the device has let go of their memory. */
  void abort(String why) {
    if (phase != Phase.CLOSED) {
      wasConnected = phase != Phase.CONNECTING;
      phase = Phase.CLOSED;
      reason = why;
    } else if (released) {
      return;
    }
    // If a full heap interrupts these steps, the next call repeats them.
    if (connection != null) {
      connection.close();
    }
    release(pair, outgoing, incoming);
    nic.removeLink(this);
    if (wasConnected) {
      sender.settle();
      vi.disconnected(reason);
    }
    released = true;
    nic.wakeWaiters();
  }

  private static void release(
      @Nullable QueuePair pair, @Nullable MemoryRegion outgoing, @Nullable MemoryRegion incoming) {
    if (pair != null) {
      pair.close();
    }
    if (outgoing != null) {
      outgoing.close();
    }
    if (incoming != null) {
      incoming.close();
    }
  }
}
