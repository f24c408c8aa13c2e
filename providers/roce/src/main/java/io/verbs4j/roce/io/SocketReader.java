package io.verbs4j.roce.io;

import io.verbs4j.Gid;
import io.verbs4j.linux.ErrnoException;
import io.verbs4j.linux.IncomingDatagrams;
import io.verbs4j.linux.LendableDescriptor;
import io.verbs4j.linux.UdpSocket;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * Decides who reads a socket. One thread at a time does, which keeps packets in order: a poller if
 * it finds the socket free, or else the reactor. While pollers keep getting there first, the
 * reactor stops watching. Thread-safe.
 */
final class SocketReader {
  private static final long PAUSE_NANOS = 20_000;
  private static final int READS_TO_EMPTY = 1024;
  private static final int RACES_TO_TRUST = 4;

  private final UdpSocket socket;
  private final IncomingDatagrams datagrams;
  private final PacketDispatcher dispatcher;
  private final AtomicBoolean busy = new AtomicBoolean();
  private volatile boolean closed;
  // Guarded by being busy, though pollers glance at the count.
  private boolean freed;
  private boolean quiet;
  private int racesWon;
  private int reads;
  // Guarded by this.
  private @Nullable LendableDescriptor registration;
  private int pollers;
  private volatile boolean watched = true;

  private SocketReader(UdpSocket socket, IncomingDatagrams datagrams, PacketDispatcher dispatcher) {
    this.socket = socket;
    this.datagrams = datagrams;
    this.dispatcher = dispatcher;
  }

  /**
   * Takes ownership of a socket, even if this throws.
   *
   * @param member the one queue pair that a multicast group's socket is for
   */
  static SocketReader open(
      LocalPort localPort,
      UdpSocket socket,
      Gid bound,
      @Nullable RoceEndpoint member,
      RoceDevice device)
      throws ErrnoException {
    IncomingDatagrams datagrams;
    try {
      datagrams = new IncomingDatagrams();
    } catch (ErrnoException e) {
      socket.close();
      throw e;
    }
    SocketReader socketReader =
        new SocketReader(
            socket, datagrams, new PacketDispatcher(localPort, bound, member, datagrams));
    try {
      socketReader.register(device);
    } catch (ErrnoException e) {
      socketReader.close();
      throw e;
    }
    return socketReader;
  }

  /** A count of the socket's reads, so that only one of many queue pairs need read it in a poll. */
  int reads() {
    return reads;
  }

  /** Reads for a queue pair whose lock is held, and tells whether anything had arrived. */
  boolean poll(RoceEndpoint reader) {
    if (busy.getPlain() || !busy.compareAndSet(false, true)) {
      return false;
    }
    try {
      boolean any = read(reader);
      if (any && watched) {
        noteRaceWon();
      }
      return any;
    } finally {
      release();
    }
  }

  // When a poller gets a packet first, the reactor is still woken, but finds nothing and so cannot
  // tell that pollers are active.
  private void noteRaceWon() {
    racesWon = dispatcher.servedSleeper() ? 0 : racesWon + 1;
    if (racesWon >= RACES_TO_TRUST) {
      racesWon = 0;
      leaveToPollers();
    }
  }

  /** Reads the packets that are waiting. Runs on a reactor, with no lock held. */
  void readAllWaiting() {
    int turn = 0;
    while (turn < READS_TO_EMPTY && readOnReactor()) {
      turn++;
    }
  }

  private boolean readOnReactor() {
    while (!busy.compareAndSet(false, true)) {
      LockSupport.parkNanos(PAUSE_NANOS);
    }
    try {
      boolean any = read(null);
      if (!dispatcher.servedSleeper()) {
        leaveToPollers();
      }
      return any;
    } finally {
      release();
    }
  }

  private boolean read(@Nullable RoceEndpoint reader) {
    reads++;
    // After a quiet spell a packet is likely to be alone, and looking for a second would delay it.
    int limit = quiet && reader != null ? 1 : IncomingDatagrams.MAX_RUNS;
    int runs = closed ? 0 : datagrams.receive(socket, limit);
    quiet = runs == 0;
    return dispatcher.sort(runs, reader);
  }

  private void release() {
    busy.set(false);
    if (closed) {
      freeUnlessBusy();
    }
  }

  /** A queue pair will read within a few milliseconds, or else call {@link #removePoller}. */
  synchronized void addPoller() {
    pollers++;
  }

  synchronized void removePoller() {
    pollers--;
    watch();
  }

  /** Somebody sleeps until a packet comes. */
  void watch() {
    if (!watched) {
      setWatched(true);
    }
  }

  private synchronized void leaveToPollers() {
    if (pollers > 0) {
      setWatched(false);
    }
  }

  private synchronized void setWatched(boolean value) {
    watched = value;
    if (registration != null) {
      registration.setWatched(value);
    }
  }

  /** Has another device's reactor watch the socket. */
  void moveTo(RoceDevice device) {
    try {
      register(device);
    } catch (ErrnoException e) {
      Faults.LOG.log(System.Logger.Level.ERROR, "only polling will receive packets from now on", e);
    }
  }

  private synchronized void register(RoceDevice device) throws ErrnoException {
    unregister();
    registration = device.watchLendably(socket.descriptor(), this::readOnReactor);
    watched = true;
  }

  private synchronized void unregister() {
    if (registration != null) {
      registration.cancel();
      registration = null;
    }
  }

  /**
   * Closes without waiting. A thread that is reading, and may want a queue lock that the caller
   * holds, frees the socket.
   */
  void close() {
    unregister();
    closed = true;
    freeUnlessBusy();
  }

  /** Closes, and waits until the port is free. No queue lock may be held. */
  void closeAndWait() {
    close();
    while (!freeUnlessBusy()) {
      LockSupport.parkNanos(PAUSE_NANOS);
    }
  }

  private boolean freeUnlessBusy() {
    if (!busy.compareAndSet(false, true)) {
      return false;
    }
    if (!freed) {
      freed = true;
      socket.close();
      datagrams.close();
    }
    busy.set(false);
    return true;
  }
}
