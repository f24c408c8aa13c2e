package io.verbs4j.soft;

import io.verbs4j.AsyncEvent;
import io.verbs4j.Attribute;
import io.verbs4j.Attributes;
import io.verbs4j.CompletionStatus;
import io.verbs4j.QueuePairState;
import io.verbs4j.QueuePairType;
import io.verbs4j.RdmaException;
import io.verbs4j.spi.CompletionDetails;
import io.verbs4j.spi.CompletionDriver;
import io.verbs4j.spi.HeldLock;
import io.verbs4j.spi.Opcodes;
import io.verbs4j.spi.QueuePairContext;
import io.verbs4j.spi.QueuePairDriver;
import io.verbs4j.spi.WorkQueue;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * A queue pair of a software device, without its transport. Unless a method says otherwise, it is
 * called with the queue lock held.
 */
public abstract class Endpoint implements QueuePairDriver {
  @SuppressWarnings("StaticAssignmentOfThrowable") // It is for when none can be made.
  private static final RdmaException NO_MEMORY =
      new RdmaException(
          RdmaException.Reason.OUT_OF_RESOURCES, "a queue pair failed while the heap was full");

  private static final Duration REST = Duration.ofSeconds(1);

  final Activity activity;
  final EndpointEntry entry;
  private final BoundWindows boundWindows = new BoundWindows();
  private final QueuePairContext queues;
  private final SoftDomain domain;
  private final int number;
  private final @Nullable SoftSharedQueue sharedQueue;
  private final WorkQueue receives;
  private final Buffers sendBuffers;
  private final Buffers receiveBuffers;
  private final RemoteAccess remoteAccess;
  private final Settings settings = new Settings();
  private final SoftDetails details = new SoftDetails();
  private final Timer rest;
  private boolean resting;
  private boolean closed;
  private boolean announcesDrain;
  private boolean announcesArrival;

  /** A queue pair in the reset state. */
  @SuppressWarnings("this-escape") // Nothing calls back before the domain has added it.
  protected Endpoint(SoftDomain domain, QueuePairContext queues) {
    this.domain = domain;
    this.queues = queues;
    number = domain.device().drawEndpointNumber();
    sharedQueue = (SoftSharedQueue) queues.sharedQueue();
    receives = queues.receives();
    sendBuffers = new Buffers(queues.sends(), domain);
    receiveBuffers = new Buffers(receives, sharedQueue == null ? domain : sharedQueue.domain);
    remoteAccess = new RemoteAccess(this, domain);
    entry = new EndpointEntry(this);
    rest = new Timer(domain.device().reactor(), this::endRest);
    activity = new Activity(this, queues, domain.device().reactor());
  }

  /** Does a bounded amount of work, in any state, and tells whether there was any. */
  protected abstract boolean progress();

  /**
   * As {@link #progress}, while the queue pair is awake. It may stop early, as {@link
   * CompletionDriver#poll} allows.
   */
  protected boolean poll(int wanted) {
    return progress();
  }

  /**
   * Arranges for the reactor to {@link #serve} the queue pair when the peer next sends.
   *
   * @return false if there is work already
   */
  protected abstract boolean sleep();

  /**
   * Called when pollers start to drive the queue pair, so that the peer need not wake the reactor.
   */
  protected abstract void wake();

  /** Stops the transport using any request or memory, for an error or a reset. May be repeated. */
  protected abstract void stop();

  /** The state or the {@link #settings} have changed, other than by an error. */
  protected abstract void entered(QueuePairState state);

  /**
   * The longest period, a power of two, between the reactor's checks that the queue pair is still
   * polled.
   */
  protected long longestCheckNanos() {
    return Activity.USUAL_CHECK_NANOS;
  }

  /** Called when the queue pair is parked, after which no poll or tick is sure to follow. */
  protected void parked() {}

  /**
   * Called when the time of {@link #startRest} has passed. Memory that has not been used since can
   * be freed.
   */
  protected void rested() {}

  /** Throws if the transport cannot make a state transition. Must change nothing. */
  protected void checkMove(QueuePairState to, Attributes changes) throws RdmaException {}

  /** Reports the sends that the peer has already acknowledged, ahead of a flush. */
  protected void reportFinished() {}

  /** Do not put off work in the hope of saving some. May be called without the lock. */
  protected void hurry() {}

  /** Gives the cause of the {@link #stop} that follows. Must not allocate. */
  protected void brokeDown(RdmaException cause) {}

  /** Frees the transport, after {@link #stop}. */
  protected void release() {}

  /** Core's side of the queue pair. */
  public final QueuePairContext queues() {
    return queues;
  }

  /** Its protection domain. */
  public final SoftDomain domain() {
    return domain;
  }

  /** Its attributes. */
  public final Settings settings() {
    return settings;
  }

  /** The buffers of its send queue. */
  public final Buffers sendBuffers() {
    return sendBuffers;
  }

  /** The buffers of its receives. */
  public final Buffers receiveBuffers() {
    return receiveBuffers;
  }

  /** The memory that its peer may reach. */
  public final RemoteAccess remoteAccess() {
    return remoteAccess;
  }

  /** Whether the queue pair is left to the reactor, so that no poll or tick is sure to follow. */
  public final boolean isParked() {
    return activity.isParked();
  }

  /** Whether a poll for this queue pair's receives drives no other queue pair that is awake. */
  protected final boolean isPolledAlone() {
    return activity.isPolledAlone();
  }

  /**
   * Handles traffic from the peer. Call without the lock, on the reactor or on the thread that has
   * borrowed the socket.
   */
  public final void serve() {
    activity.serve();
  }

  /**
   * Makes sure of a {@link #progress} at this {@link System#nanoTime}. Only the earliest deadline
   * is kept, so ask again from each progress that finds it still ahead.
   */
  public final void progressBy(long deadline) {
    activity.serveBy(deadline);
  }

  /**
   * Makes sure of another {@link #progress}, for work that no traffic from the peer will prompt.
   */
  public final void progressAgain() {
    if (activity.isParked()) {
      activity.serveSoon();
    }
  }

  /**
   * Schedules {@link #rested} for a second from now, unless the queue pair is closed; false if that
   * is already scheduled.
   */
  protected final boolean startRest() {
    if (resting || closed) {
      return false;
    }
    rest.restart(REST);
    resting = true;
    return true;
  }

  /** Lets polls of its completion queues drive the queue pair, once it is fully constructed. */
  final void joinCompletionQueues() {
    activity.join();
  }

  final void addBoundWindow(Window window) {
    boundWindows.add(window);
  }

  final void removeBoundWindow(Window window) {
    boundWindows.remove(window);
  }

  private void endRest() {
    HeldLock held = queues.lock().acquire();
    try {
      resting = false;
      if (!closed) {
        rested();
      }
    } finally {
      held.release();
    }
  }

  /** Notes that work is left that would stall if the pollers stopped. */
  public final void expectMoreWork() {
    activity.checkSoon();
  }

  /** Notes a post, after which a user who polls will soon want the answer. */
  protected final void expectPolls() {
    activity.posted();
  }

  /**
   * Whether the oldest of the {@linkplain QueuePairContext#receives receives} is there for an
   * arriving message. An empty shared queue has the endpoint served on its next post.
   */
  public final boolean takeReceive() {
    return !receives.isEmpty() || (sharedQueue != null && sharedQueue.take(receives, activity));
  }

  /** Runs a bind or a local invalidation, and tells whether it succeeded. */
  public final boolean runWindowRequest(int at) {
    WorkQueue sends = queues.sends();
    if (sends.opcode(at) == Opcodes.LOCAL_INVALIDATE) {
      return remoteAccess.invalidate(sends.remoteKey(at));
    }
    Window window = domain.window(sends.remoteKey(at));
    return window != null && window.bind(this, sends, at);
  }

  /** Raises {@code COMMUNICATION_ESTABLISHED} if it is due. Call when a request arrives. */
  public final void noteArrival() {
    if (announcesArrival) {
      announcesArrival = false;
      queues.raise(AsyncEvent.Type.COMMUNICATION_ESTABLISHED.code());
    }
  }

  /**
   * Raises {@code SEND_QUEUE_DRAINED} if it is due. Call when every send that has started has
   * finished.
   */
  public final void noteDrained() {
    if (announcesDrain) {
      announcesDrain = false;
      queues.raise(AsyncEvent.Type.SEND_QUEUE_DRAINED.code());
    }
  }

  /** Fails the oldest send, and then the queue pair, or only the sends of an unreliable one. */
  public final void failSend(CompletionStatus status, String problem) {
    RdmaException cause = failure(status + ": " + problem);
    queues.failSend(status.code(), 0);
    if (queues.type() == QueuePairType.RELIABLE_CONNECTED) {
      fail(cause);
    } else {
      queues.failSends(cause);
    }
  }

  /** Fails the oldest receive, and then the queue pair. */
  public final void failReceive(CompletionStatus status, String problem) {
    RdmaException cause = failure(status + ": " + problem);
    queues.failReceive(status.code(), 0);
    fail(cause);
  }

  /** Fails the queue pair for a fault that no completion reports. */
  public final void fail(AsyncEvent.Type event, RdmaException cause) {
    fail(cause);
    queues.raise(event.code());
  }

  /** Fails the queue pair and flushes it. */
  public final void fail(RdmaException cause) {
    entry.setUsableByPeer(false);
    try {
      stop();
    } finally {
      queues.fail(cause);
    }
    announceLastReceive();
  }

  /**
   * Fails the queue pair after a throwable cut a step short, since the transport cannot be trusted
   * to go on.
   */
  public final void breakDown(Throwable fault) {
    if (queues.state() == QueuePairState.ERROR || queues.state() == QueuePairState.RESET) {
      return;
    }
    RdmaException cause = NO_MEMORY;
    try {
      cause =
          new RdmaException(
              fault instanceof OutOfMemoryError
                  ? RdmaException.Reason.OUT_OF_RESOURCES
                  : RdmaException.Reason.DEVICE_ERROR,
              "queue pair " + number + " failed: " + fault,
              null,
              fault);
    } catch (OutOfMemoryError _) {
      // The general cause has to do.
    }
    brokeDown(cause);
    fail(AsyncEvent.Type.QUEUE_PAIR_FATAL, cause);
  }

  /** The cause for a queue pair that one request has failed. */
  public final RdmaException failure(String problem) {
    return new RdmaException(
        RdmaException.Reason.REQUEST_FAILED, "queue pair " + number + " failed with " + problem);
  }

  private void announceLastReceive() {
    if (sharedQueue != null) {
      queues.lock().defer(() -> queues.raise(AsyncEvent.Type.LAST_RECEIVE_REACHED.code()));
    }
  }

  @Override
  public final int number() {
    return number;
  }

  @Override
  public long bytesServedToReads() {
    return remoteAccess.bytesRead();
  }

  @Override
  public long bytesServedToWrites() {
    return remoteAccess.bytesWritten();
  }

  @Override
  public final CompletionDetails details() {
    return details;
  }

  @Override
  public final void modify(QueuePairState from, QueuePairState to, Attributes attributes)
      throws RdmaException {
    checkMove(to, attributes);
    if (to == QueuePairState.RESET) {
      stop();
      boundWindows.releaseAll(this);
    }
    settings.apply(to, attributes);
    entry.setUsableByPeer(to != QueuePairState.RESET && to != QueuePairState.INIT);
    announcesArrival =
        to == QueuePairState.READY_TO_RECEIVE && queues.type() != QueuePairType.UNRELIABLE_DATAGRAM;
    announcesDrain =
        to == QueuePairState.SEND_QUEUE_DRAINED
            && attributes.getOrDefault(Attribute.NOTIFY_WHEN_DRAINED, announcesDrain);
  }

  @Override
  public final void modified() {
    entered(queues.state());
    resume();
  }

  /** Picks up after a change of the transport: runs what is waiting, and listens for the peer. */
  public final void resume() {
    if (activity.isParked()) {
      activity.park();
    } else {
      wake();
      progress();
    }
  }

  @Override
  public final void draining() {
    hurry();
    progress();
  }

  @Override
  public final void halt() {
    reportFinished();
    stop();
    entry.setUsableByPeer(false);
    announceLastReceive();
  }

  @Override
  public final void close() {
    stop();
    closed = true;
    rest.cancel();
    release();
    activity.leave();
    if (sharedQueue != null) {
      sharedQueue.forget(activity);
    }
    boundWindows.releaseAll(this);
    domain.device().removeEndpoint(number);
  }
}
