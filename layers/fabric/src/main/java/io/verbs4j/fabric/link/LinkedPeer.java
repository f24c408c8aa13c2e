package io.verbs4j.fabric.link;

import static io.verbs4j.fabric.CollectiveException.NONE;

import io.verbs4j.RdmaException;
import io.verbs4j.Waitable;
import io.verbs4j.fabric.CollectiveException;
import io.verbs4j.fabric.CollectiveException.Reason;
import io.verbs4j.link.Block;
import io.verbs4j.link.Cursor;
import io.verbs4j.link.Link;
import io.verbs4j.link.connect.Dial;
import io.verbs4j.link.connect.LinkOptions;
import io.verbs4j.link.connect.VerbsLink;
import io.verbs4j.link.work.Deadlines;
import io.verbs4j.link.work.Worker;
import io.verbs4j.support.Durations;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A pipe on a link, from its dialling to the end of its close. Used under its hub's lock. */
public final class LinkedPeer implements Peer, Worker.Source {
  // An abort lingers for the patience divided by this. A peer that misses the abort's note fails
  // all the same.
  private static final int ABORT_SHARE = 30;

  private final Hub hub;
  private final String name;
  private final int jobRank;
  private Buffers buffers = new Buffers();
  private @Nullable Dial dial;
  private @Nullable VerbsLink verbsLink;
  private @Nullable Throwable dialFailure;
  // Set while messages may be sent and read.
  private @Nullable Messages messages;
  private @Nullable MemorySegment draft;
  private @Nullable Runnable onNews;
  private boolean linked;
  private long deadline;
  private long graceNanos;

  private long arrivedAtProbe;
  private long heardAt;
  private boolean pinged;
  private long acceptedAtTick;

  private boolean left;
  private @Nullable CollectiveException failure;
  private byte @Nullable [] closeNote;
  private boolean freed;
  private boolean confirmed;

  LinkedPeer(Hub hub, String name, int jobRank) {
    this.hub = hub;
    this.name = name;
    this.jobRank = jobRank;
  }

  void dial(InetSocketAddress address, LinkOptions options, Hello hello) {
    deadline = Deadlines.deadline(options.connectTimeout());
    dial = new Dial(address, options, hello.encode(), this::dialled);
  }

  void adopt(VerbsLink made) {
    verbsLink = made;
    messages = closeNote == null ? new Messages(made, buffers) : null;
    hub.add(this);
    linked = true;
    noteNews();
    noteEnd();
  }

  /** Delays the report of a failed dial by this time. */
  public void delayDialFailure(Duration grace) {
    graceNanos = grace.toNanos();
  }

  /** Sets the group's buffers, which the pipe moves with no copy. Call before the first message. */
  public void use(Buffers ofGroup) {
    buffers = ofGroup;
    messages = messages == null ? null : new Messages(verbsLink(), buffers);
  }

  /**
   * Sets a task that runs whenever the link may have changed, for an owner that reads the records
   * itself.
   */
  public void onNews(Runnable task) {
    onNews = task;
  }

  /** The link, while its records may be read. */
  public @Nullable Link openLink() {
    return messages == null ? null : link();
  }

  /**
   * Sends a record, unless it would have to wait. With {@code hasData}, closing must deliver the
   * record or report its loss.
   */
  public boolean tryPut(int type, long[] head, int words, Cursor source, boolean hasData) {
    int bytes = words * Long.BYTES + (int) source.remaining();
    if (!takesMessages()) {
      return false;
    }
    Link link = link();
    try {
      boolean sent = link.out().tryPut(type, head, words, source);
      if (sent && hasData) {
        link.markAccepted();
      }
      return failIfOutOfMemory(sent, bytes);
    } finally {
      source.clear();
      link.out().flush();
    }
  }

  /** The registration of a segment in the link's domain; null if the segment has to be copied. */
  public @Nullable Block registered(MemorySegment segment) {
    return buffers.registered(segment, verbsLink());
  }

  /** Ends the link, since the peer has broken the protocol. */
  public void broke(RdmaException violation) {
    link().abort(violation);
    noteEnd();
  }

  @Override
  public Waitable waitable() {
    return verbsLink().waitable();
  }

  @Override
  public boolean poll() {
    if (!linked || !verbsLink().poll()) {
      return false;
    }
    hub.moved = true;
    noteNews();
    noteEnd();
    if (closeNote != null) {
      tryFinish();
    }
    return true;
  }

  @Override
  public boolean canSend() {
    return takesMessages()
        && failIfOutOfMemory(link().out().reserve(Messages.LONGEST), Messages.LONGEST);
  }

  @Override
  public MemorySegment sendMemory() {
    if (draft == null) {
      draft = Arena.ofAuto().allocate(CHUNK_BYTES, 64);
    }
    return draft;
  }

  @Override
  public long sendOffset() {
    return 0;
  }

  @Override
  public void send(long tag, long shape, long count, int length) {
    MemorySegment data = length == 0 ? MemorySegment.NULL : sendMemory();
    if (!trySend(tag, shape, count, data, 0, length) && takesMessages()) {
      throw new IllegalStateException("the pipe to " + name + " cannot send now");
    }
  }

  @Override
  public boolean trySend(
      long tag, long shape, long count, MemorySegment data, long offset, int length) {
    return takesMessages()
        && failIfOutOfMemory(
            messages().trySend(tag, shape, count, data, offset, length), length + 3 * Long.BYTES);
  }

  @Override
  public boolean announce(MemorySegment data, long length) {
    // An aggregator has no memory of its own to pull to.
    if (messages != null && jobRank != NONE) {
      messages.announce(data, length);
    }
    return messages != null;
  }

  @Override
  public boolean isLending() {
    return linked && link().out().isLending();
  }

  @Override
  public boolean hasMessage() {
    try {
      return messages != null && messages.hasMessage();
    } catch (RdmaException _) {
      noteEnd();
      return false;
    }
  }

  @Override
  public long tag() {
    return messages().tag;
  }

  @Override
  public long shape() {
    return messages().shape;
  }

  @Override
  public long count() {
    return messages().count;
  }

  @Override
  public int length() {
    return messages().length;
  }

  @Override
  public MemorySegment memory() {
    return link().in().block().segment();
  }

  @Override
  public long offset() {
    return link().in().offset();
  }

  @Override
  public long offeredBytes() {
    return messages().offeredBytes();
  }

  @Override
  public void answer(MemorySegment target, long offset) {
    messages().answer(target, offset);
  }

  @Override
  public boolean isPlaced() {
    return messages().isPlaced();
  }

  @Override
  public void release() {
    messages().release();
  }

  @Override
  public boolean hasLeft() {
    return left;
  }

  @Override
  public @Nullable CollectiveException failure() {
    return failure;
  }

  @Override
  public int jobRank() {
    return jobRank;
  }

  @Override
  public void probe(long now, long timeoutNanos) {
    if (!takesMessages()) {
      return;
    }
    if (link().ledger().arrived() != arrivedAtProbe) {
      arrivedAtProbe = link().ledger().arrived();
      pinged = false;
      heardAt = now;
    } else if (!pinged && now - heardAt >= timeoutNanos / 8) {
      pinged = true;
      heardAt = now;
      link().ping();
    } else if (pinged && now - heardAt >= timeoutNanos / 2) {
      fail(Reason.PEER_LOST, "stopped answering", null);
      link().quiesce();
    }
  }

  /** Whether a message has been sent that the peer is not known to have, and may still want. */
  public boolean hasUnconfirmed() {
    return verbsLink != null && !left && !confirmed && !link().isDelivered();
  }

  @Override
  public void close() {
    end(new byte[0], linked ? hub.linger : Duration.ZERO);
  }

  /**
   * Closes a link that has carried nothing. A dial under way gets a moment to end first, or the
   * peer's listener would log a warning.
   */
  public void dismiss() {
    end(new byte[0], briefLinger());
  }

  @Override
  public void abort(CollectiveException why) {
    end(AbortNote.encode(why), briefLinger());
  }

  @Override
  public String toString() {
    return name;
  }

  /** Checks the pipe's deadlines, and tells whether it has been freed. */
  boolean tick(long now) {
    if (freed) {
      return true;
    }
    if (!linked && verbsLink != null) {
      adopt(verbsLink);
    }
    if (closeNote != null) {
      tryFinish();
    } else if (linked) {
      link().tick(now);
      noteNews();
      // Have the sent data confirmed while the link is idle. If the peer dies later, closing then
      // knows that nothing was lost.
      if (link().accepted() == acceptedAtTick) {
        link().tryDeliver(acceptedAtTick);
      }
      acceptedAtTick = link().accepted();
      noteEnd();
    } else if (now - deadline >= 0) {
      failToDial(dialFailure);
    }
    return freed;
  }

  boolean isLingering() {
    return closeNote != null && !freed;
  }

  void free() {
    if (dial != null) {
      dial.cancel();
    }
    if (linked) {
      hub.remove(this);
    }
    linked = false;
    messages = null;
    if (verbsLink != null) {
      verbsLink.destroy();
    }
    freed = true;
    hub.moved = true;
  }

  /** Waits for the dial's thread to end. Call after {@link #free}, without the lock. */
  void awaitDial() {
    if (dial != null) {
      dial.join();
    }
  }

  /** Records the outcome of the dial, for the next tick to act on. Runs on the dial's thread. */
  private void dialled(@Nullable VerbsLink made, @Nullable Throwable cause) {
    try (var _ = hub.hold()) {
      dial = null;
      if (made != null && (freed || failure != null)) {
        made.destroy();
        return;
      }
      verbsLink = made;
      dialFailure = cause;
      deadline = cause == null ? deadline : System.nanoTime() + graceNanos;
      hub.requestTick();
    }
  }

  private void failToDial(@Nullable Throwable cause) {
    if (dial != null) {
      dial.cancel();
    }
    if (!(cause instanceof RdmaException known)) {
      fail(
          Reason.PEER_LOST,
          cause == null ? "did not answer in time" : "was given up after " + cause,
          cause);
    } else if (known.reason() == RdmaException.Reason.PERMISSION_DENIED) {
      fail(Reason.REFUSED, "cannot be used: " + known.getMessage(), known);
    } else {
      fail(Reason.PEER_LOST, "cannot be reached: " + known.getMessage(), known);
    }
  }

  private void noteEnd() {
    Link link = link();
    if (link.takesData() || left || failure != null) {
      return;
    }
    while (!link.isAlive() && link.poll()) {
      // Drain the completions: the peer's last frame may be queued behind the failure.
    }
    if (!link.hasPeerClosed()) {
      RdmaException cause = link.failure();
      boolean faulty = cause.reason() == RdmaException.Reason.PROTOCOL_ERROR;
      fail(
          faulty ? Reason.PROTOCOL_ERROR : Reason.PEER_LOST,
          "was lost: " + cause.getMessage(),
          cause);
      return;
    }
    byte[] note = link.peersNote();
    failure = note.length == 0 ? null : AbortNote.decode(note);
    left = failure == null;
    hub.peerEnded();
    noteNews();
  }

  private void noteNews() {
    if (onNews != null) {
      onNews.run();
    }
  }

  private boolean failIfOutOfMemory(boolean sent, int bytes) {
    RdmaException shortage = sent ? null : link().out().shortageFor(bytes);
    if (shortage != null) {
      fail(Reason.REFUSED, "cannot be sent to: " + shortage.getMessage(), shortage);
    }
    return sent;
  }

  private void fail(Reason reason, String how, @Nullable Throwable cause) {
    if (failure == null) {
      CollectiveException why = new CollectiveException(reason, name + " " + how, jobRank, NONE);
      why.initCause(cause);
      failure = why;
      hub.peerEnded();
      noteNews();
    }
  }

  private Duration briefLinger() {
    Duration brief = Durations.share(hub.patience, ABORT_SHARE);
    return brief.compareTo(hub.linger) < 0 ? brief : hub.linger;
  }

  private void end(byte[] note, Duration linger) {
    if (closeNote == null) {
      Messages last = messages;
      deadline = Deadlines.deadline(linger);
      closeNote = note;
      messages = null;
      tryFinish();
      if (last != null) {
        last.revokePull();
      }
    }
  }

  private void tryFinish() {
    byte[] note = Objects.requireNonNull(closeNote);
    if (linked && note.length > 0) {
      verbsLink().cutShort(note);
    }
    boolean finished = linked ? verbsLink().tryFinish() : failure != null || dialFailure != null;
    if (linked) {
      noteEnd();
      confirmed = finished && link().takesData();
    }
    if (finished || System.nanoTime() - deadline >= 0) {
      free();
    }
  }

  /** Whether the link is up, and neither end has begun to close it. */
  public boolean takesMessages() {
    return messages != null && !left && failure == null;
  }

  private Messages messages() {
    return Objects.requireNonNull(messages);
  }

  private VerbsLink verbsLink() {
    return Objects.requireNonNull(verbsLink);
  }

  private Link link() {
    return verbsLink().link();
  }
}
