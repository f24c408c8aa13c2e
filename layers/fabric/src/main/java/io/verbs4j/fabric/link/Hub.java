package io.verbs4j.fabric.link;

import io.verbs4j.Device;
import io.verbs4j.DeviceInfo;
import io.verbs4j.DeviceOptions;
import io.verbs4j.RdmaException;
import io.verbs4j.channel.SharedSecret;
import io.verbs4j.fabric.CollectiveException;
import io.verbs4j.link.connect.Acceptor;
import io.verbs4j.link.connect.LinkOptions;
import io.verbs4j.link.connect.VerbsLink;
import io.verbs4j.link.work.BackgroundDriver;
import io.verbs4j.link.work.Deadlines;
import io.verbs4j.link.work.Worker;
import io.verbs4j.link.work.WorkerLock;
import java.net.InetSocketAddress;
import java.nio.channels.ClosedChannelException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * A listener and all the links of a rank or an aggregator, with the thread that drives them while
 * no caller does. Everything here, and all that it calls, runs under its {@linkplain #hold lock}.
 */
public final class Hub implements Worker.Owner, AutoCloseable {
  /** The user of the pipes. */
  public interface Owner {
    /** Takes a pipe whose dialler has proved the secret. The owner must close or abort it. */
    void admit(LinkedPeer peer, Hello hello);

    /** Does what the pipes allow, and tells whether anything moved. */
    boolean progress();

    /** Whether work that {@link Hub#begin()} started may still be under way. */
    default boolean isBusy() {
      return false;
    }

    /** Checks the owner's deadlines; called several times a second. */
    void tick(long now);

    /** The devices have failed, and nothing will be driven again. */
    void crashed(RuntimeException cause);
  }

  private static final LinkOptions.Protocol V4JF =
      new LinkOptions.Protocol(0x7634_6a66, "collectives");
  private static final int WINDOW_BYTES = 512 << 10;
  private static final int BACKLOG = 1024;
  private static final long TICK_NANOS = 40_000_000;
  private static final long TAKE_OVER_NANOS = 1_000_000;

  // A long spin, since ranks wait for each other's computing, which takes longer than a reply.
  private static final Duration SPIN = Duration.ofNanos(300_000);

  private final WorkerLock lock;

  private final Worker worker;
  final Duration patience;

  /** How long a link's last frame may take to arrive. */
  Duration linger;

  /** Whether a pipe has changed since the owner last looked. */
  boolean moved;

  private final Owner owner;
  private final DeviceOptions devices;
  private final @Nullable SharedSecret secret;
  private final BackgroundDriver background;
  private final Acceptor acceptor;
  private final List<DeviceInfo> listenedOn;
  private final List<LinkedPeer> peers = new ArrayList<>();
  private final CountDownLatch stopped = new CountDownLatch(1);
  private boolean started;
  private boolean closing;
  private boolean workIsLeft;
  private int endings;

  /**
   * Listens on the first free port from the address's to {@code lastPort}. The owner is not called
   * until {@link #start}. {@code name} is that of the background thread.
   */
  public Hub(
      InetSocketAddress address,
      int lastPort,
      DeviceOptions devices,
      @Nullable SharedSecret secret,
      Owner owner,
      String name)
      throws RdmaException {
    this.devices = devices;
    this.secret = secret;
    this.owner = owner;
    patience = devices.patience();
    linger = patience;
    background = new BackgroundDriver(name, SPIN);
    worker = new Worker(this, background, SPIN);
    lock = worker.lock;
    acceptor = Acceptor.listen(address, lastPort, options(patience), this::tickAtOnce);
    listenedOn = acceptor.listener().devices().stream().map(Device::info).toList();
  }

  /**
   * Takes the lock that guards the hub, its pipes and its owner. Close the result to release it.
   */
  public WorkerLock hold() {
    return lock.hold();
  }

  /** Starts the background thread. Takes the lock. */
  public void start() {
    try (var _ = lock.hold()) {
      started = true;
      tickAtOnce();
    }
  }

  /** Waits no longer than this for a link's last frame, even if the patience is longer. */
  public void limitLinger(Duration most) {
    linger = most.compareTo(patience) < 0 ? most : patience;
  }

  /** The listening address. */
  public InetSocketAddress address() {
    return acceptor.listener().address();
  }

  /** The devices that it listens on. */
  public List<DeviceInfo> devices() {
    return listenedOn;
  }

  /** Starts to connect. The pipe opens or fails within the timeout; the caller must close it. */
  public LinkedPeer dial(
      InetSocketAddress address, String name, int jobRank, Hello hello, Duration timeout) {
    LinkedPeer peer = new LinkedPeer(this, name, jobRank);
    peers.add(peer);
    peer.dial(address, options(timeout), hello);
    return peer;
  }

  /**
   * A counter that changes whenever a pipe fails or its peer leaves, so that owners need not check
   * each pipe in every step.
   */
  public int endings() {
    return endings;
  }

  /**
   * Starts the work that the caller has just queued. The next caller, or else the background
   * thread, carries it on.
   */
  public void begin() {
    begin(TAKE_OVER_NANOS);
  }

  /**
   * As {@link #begin()}, with the time after which the background thread takes over if no caller
   * does.
   */
  public void begin(long takeOverNanos) {
    workIsLeft = true;
    worker.progress();
    worker.leaveWork(takeOverNanos);
  }

  /**
   * Notes that the caller is about to poll one link itself, so that the background thread does not
   * take over. Polls all links if other work is under way.
   */
  public void noteDirectPoll() {
    if (workIsLeft) {
      worker.poll();
    } else {
      worker.visit();
    }
  }

  /** Polls the links and lets the owner make progress, without waiting. */
  public void poll() {
    worker.poll();
  }

  /**
   * Starts the work that the caller has just queued, and waits for a condition, which is tested
   * under the lock. The caller must hold the lock exactly once.
   *
   * @return false after the timeout, or if the hub has stopped
   */
  public boolean await(BooleanSupplier condition, long timeoutNanos) throws InterruptedException {
    worker.progress();
    return worker.await(condition, timeoutNanos);
  }

  /**
   * Throws if called from a user's function or provider that the hub is running, which would
   * re-enter a step.
   */
  public void checkNotReentered() {
    if (lock.isHeldTwice()) {
      throw new IllegalStateException(
          "a reduction or a provider cannot call its endpoint's groups");
    }
  }

  /** Wakes the waiting threads to test their conditions again. */
  public void wakeWaiters() {
    worker.changed();
  }

  /** Whether the hub has been closed, or has lost its devices. */
  public boolean isStopped() {
    return stopped.getCount() == 0;
  }

  /** Waits until {@link #isStopped}, and returns false on timeout. Call without the lock. */
  public boolean awaitStop(Duration timeout) throws InterruptedException {
    return stopped.await(Deadlines.nanos(timeout), TimeUnit.NANOSECONDS);
  }

  @Override
  public boolean progress() {
    moved = false;
    return owner.progress() || moved;
  }

  @Override
  public void tick(long now) {
    worker.tickWithin(TICK_NANOS);
    try {
      for (VerbsLink verbsLink; !closing && (verbsLink = acceptor.take(Duration.ZERO)) != null; ) {
        admit(verbsLink);
      }
    } catch (ClosedChannelException | InterruptedException e) {
      throw new IllegalStateException("its listener has closed", e);
    }
    peers.removeIf(peer -> peer.tick(now));
    owner.progress();
    owner.tick(now);
    workIsLeft = workIsLeft && owner.isBusy();
  }

  @Override
  public void failed(RuntimeException cause) {
    owner.crashed(cause);
    stop();
  }

  /**
   * Closes the hub, once the last frame of each link has arrived or timed out. An interrupt does
   * not cut that wait short, and stays set. Call without the lock.
   */
  @Override
  public void close() {
    boolean interrupted = false;
    try (var _ = lock.hold()) {
      if (closing) {
        return;
      }
      closing = true;
      try {
        acceptor.close();
        peers.forEach(Peer::close);
        interrupted = awaitLastFrames();
      } finally {
        stop();
        peers.forEach(LinkedPeer::free);
      }
    }
    interrupted |= Thread.interrupted();
    peers.forEach(LinkedPeer::awaitDial);
    background.join(linger);
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }

  /** Notes that a pipe has failed or its peer has left, which changes {@link #endings}. */
  public void peerEnded() {
    endings++;
    moved = true;
  }

  /** Starts to poll a pipe's link. */
  void add(Worker.Source source) {
    worker.add(source);
  }

  void remove(Worker.Source source) {
    worker.remove(source);
  }

  /** Asks for a tick at once. Needs the lock. */
  void requestTick() {
    worker.tickWithin(0);
  }

  /**
   * Waits until no link lingers; each has its own deadline. Returns whether the thread was
   * interrupted.
   */
  private boolean awaitLastFrames() {
    for (boolean interrupted = false; ; interrupted = true) {
      try {
        worker.await(() -> peers.stream().noneMatch(LinkedPeer::isLingering), Long.MAX_VALUE);
        return interrupted;
      } catch (InterruptedException _) {
        // close() restores the interrupt.
      }
    }
  }

  private void admit(VerbsLink verbsLink) {
    try {
      Hello hello = Hello.decode(verbsLink.link().peer().introduction());
      LinkedPeer peer =
          hello == null
              ? new LinkedPeer(this, "a caller", CollectiveException.NONE)
              : new LinkedPeer(this, hello.name(), hello.jobRank());
      peers.add(peer);
      peer.adopt(verbsLink);
      if (hello == null) {
        String problem = "the hello is malformed, or its host has another byte order";
        peer.abort(new CollectiveException(CollectiveException.Reason.PROTOCOL_ERROR, problem));
      } else {
        owner.admit(peer, hello);
      }
    } catch (Error e) {
      verbsLink.destroy();
      throw e;
    }
  }

  private void tickAtOnce() {
    try (var _ = lock.hold()) {
      if (started) {
        worker.tickWithin(0);
      }
    }
  }

  private void stop() {
    worker.stop();
    stopped.countDown();
  }

  private LinkOptions options(Duration connectTimeout) {
    return new LinkOptions(
        V4JF,
        devices,
        secret == null ? null : secret::respond,
        WINDOW_BYTES,
        0,
        connectTimeout,
        patience,
        BACKLOG,
        /* deviceAtomics= */ false,
        /* sharesDomain= */ false);
  }
}
