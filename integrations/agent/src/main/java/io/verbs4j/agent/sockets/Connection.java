package io.verbs4j.agent.sockets;

import io.verbs4j.agent.jdk.Jdk;
import io.verbs4j.support.Headroom;
import io.verbs4j.support.HostPort;
import io.verbs4j.support.Text;
import java.io.FileDescriptor;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.SocketException;
import java.net.StandardSocketOptions;
import java.nio.channels.ClosedChannelException;
import org.jspecify.annotations.Nullable;

/**
 * One TCP connection of the program's. Each direction starts on TCP, may move to a {@link Carrier}
 * at a byte that both ends agree on, and returns to TCP to end.
 *
 * <p>The JDK closes the connection only when none of the program's calls is using it and no
 * selector watches it. The agent's own threads hold its lock while they use the socket.
 */
public final class Connection {
  // A moved connection has three descriptors. Half the limit is left for the program to grow into.
  private static final int MOST_DESCRIPTORS_PERCENT = 50;

  private static final String KNOWN_SELECTORS = "sun.nio.ch.EPollSelectorProvider";

  final FileDescriptor fd;
  final int number;
  final Input input = new Input(this);
  final Output output = new Output(this);
  private final Watchers watchers = new Watchers();
  volatile @Nullable Markers markers;
  volatile @Nullable Carrier carrier;
  volatile Reason reason;
  volatile boolean closing;
  @Nullable Runnable onClose;

  private final InetSocketAddress peer;
  private final boolean client;
  private final ConnectionMover mover;
  private final boolean covered;
  private final @Nullable OfferPolicy offerPolicy;
  private boolean inputShut;
  private boolean outputShut;

  /** Something that the agent does with the socket. */
  public interface SocketUse<T> {
    T apply(FileDescriptor socket) throws IOException;
  }

  Connection(
      FileDescriptor fd,
      InetSocketAddress peer,
      int serverPort,
      boolean client,
      ConnectionMover mover) {
    this.fd = fd;
    this.peer = peer;
    this.client = client;
    this.mover = mover;
    number = Jdk.number(fd);
    covered = mover.covers(peer.getAddress(), serverPort);
    reason = !covered ? Reason.EXCLUDED : client ? Reason.LITTLE_USED : Reason.NOT_OFFERED;
    offerPolicy = covered && client ? new OfferPolicy() : null;
    markers = covered && mover.mayUseNic(peer.getAddress()) ? new Markers(this) : null;
  }

  public InetSocketAddress peer() {
    return peer;
  }

  public Reason reason() {
    return reason;
  }

  /** The connection's markers; null if it cannot move to a NIC. */
  public @Nullable Markers markers() {
    return markers;
  }

  /**
   * Keeps the socket open during a use.
   *
   * @throws ClosedChannelException if the program has closed it
   */
  public synchronized <T> T withSocket(SocketUse<T> use) throws IOException {
    if (closing) {
      throw new ClosedChannelException();
    }
    return use.apply(fd);
  }

  public AddressPair ends() throws IOException {
    InetSocketAddress local = withSocket(Jdk::localAddress);
    return client ? new AddressPair(local, peer) : new AddressPair(peer, local);
  }

  /**
   * Whether this end allows the connection to move. If not, this records why with {@link
   * #stayOnTcp}.
   */
  public boolean mayMove() throws IOException {
    String selectors =
        System.getProperty("java.nio.channels.spi.SelectorProvider", KNOWN_SELECTORS);
    if (!covered) {
      stayOnTcp(Reason.EXCLUDED, "the options leave it out");
    } else if (!selectors.equals(KNOWN_SELECTORS)) {
      // Another provider's selectors would go on watching the idle TCP socket.
      stayOnTcp(Reason.FAILURE, "the program's selectors are " + Text.quoted(selectors));
    } else if (output.sentUrgent || takesUrgentData()) {
      stayOnTcp(Reason.URGENT_DATA, "it carries urgent data");
    } else if (!Headroom.DESCRIPTORS.isBelowPercent(MOST_DESCRIPTORS_PERCENT)) {
      stayOnTcp(Reason.LIMIT, "the process uses over half of its descriptors (ulimit -n)");
    } else if (carrier != null) {
      stayOnTcp(Reason.BUSY, "an earlier offer was left half done");
    } else {
      return true;
    }
    return false;
  }

  /** Gives the connection a carrier, which it then owns. Throws if it cannot have one. */
  public synchronized void install(Carrier made) throws IOException {
    if (takesUrgentData() || carrier != null) {
      throw new ClosedChannelException();
    }
    carrier = made;
    stopLanes();
  }

  /**
   * Adds the carrier's bells to the program's selectors. Call it before either direction may move,
   * so that a move needs no memory and cannot fail.
   */
  public void prepareSelectors() throws IOException {
    withSocket(_ -> {
      EpollProxy.attachToAll(this);
      return this;
    });
  }

  /** Whether both the program and its peer still have the connection open. */
  public boolean isConnected() {
    try {
      var _ = withSocket(Jdk::remoteAddress);
      return true;
    } catch (IOException _) {
      return false;
    }
  }

  /**
   * Whether the connection is so new that its server may not have accepted it, or started its
   * agent, yet.
   */
  public boolean isYoung() {
    return offerPolicy != null && offerPolicy.isYoung();
  }

  /** Stops looking for markers in reads, since the connection will not move to a NIC. */
  public void dropMarkers() {
    Markers unused = markers;
    if (unused != null && unused.retire()) {
      markers = null;
    }
  }

  /** Notes that the connection's offer has been answered. */
  public void answered() {
    if (offerPolicy != null) {
      offerPolicy.answered();
    }
  }

  /** Leaves the connection on TCP, and logs why. */
  public void stayOnTcp(Reason why, String cause) {
    reason = why;
    if (offerPolicy != null && carrier == null) {
      dropMarkers();
    }
    answered();
    why.logOnce("a connection with " + HostPort.text(peer) + " stays on TCP: " + cause);
  }

  /**
   * Leaves the connection on TCP for now. It is offered again after more use, a limited number of
   * times.
   */
  public void tryLater(String cause) {
    reason = Reason.BUSY;
    if (offerPolicy != null && !offerPolicy.tryLater()) {
      stayOnTcp(Reason.BUSY, cause);
    }
    answered();
  }

  /**
   * Leaves the connection on TCP because of an exception, which is not logged if the program has
   * closed the socket.
   */
  public void fail(Throwable cause) {
    if (closing || cause instanceof ClosedChannelException) {
      answered();
    } else {
      stayOnTcp(Reason.of(cause), Text.escaped(cause.toString()));
    }
  }

  public boolean isEager() {
    return mover.isEager();
  }

  /** Sends what the JVM's exit would lose. The kernel does that for TCP and for shared memory. */
  public void beforeExit() {
    Markers pending = markers;
    if (pending != null) {
      pending.awaitArrival();
    }
    synchronized (this) {
      if (!closing && carrier != null) {
        carrier.beforeExit();
      }
    }
  }

  int read(byte[] array, int offset, int length) throws IOException {
    return input.read(array, offset, length);
  }

  long read(long at, int size, boolean vector) throws IOException {
    return input.read(at, size, vector);
  }

  int available() throws IOException {
    return input.available();
  }

  int write(byte[] array, int offset, int length) throws IOException {
    return output.write(array, offset, length);
  }

  long write(Output.Source source, FileDescriptor file, long at, long size) throws IOException {
    return output.write(source, file, at, size);
  }

  int sendUrgent(byte data) throws IOException {
    return output.sendUrgent(data);
  }

  /** The lane of {@link Jdk#IN} or {@link Jdk#OUT}; null while that direction is on TCP. */
  @Nullable Lane lane(int direction) {
    return direction == Jdk.IN ? input.lane : output.lane;
  }

  boolean hasSentUrgent() {
    return output.sentUrgent;
  }

  long tcpBytesSent() {
    return output.tcpBytes;
  }

  long tcpBytesReceived() {
    return input.tcpBytes;
  }

  void addWatch(Watch watch) {
    watchers.add(watch);
  }

  void removeWatch(Watch watch) {
    watchers.remove(watch);
  }

  /** See {@link Watchers#followMove}. */
  void updateSelectors() throws IOException {
    watchers.followMove();
  }

  /** See {@link Watchers#wakeOthers}. */
  void wakeOtherSelectors(Watch waker, int direction) throws IOException {
    watchers.wakeOthers(waker, direction);
  }

  void beforeTcp() {
    if (offerPolicy != null && mover.isEager() && offerPolicy.beginFirstOffer() && offer()) {
      offerPolicy.awaitAnswer();
    }
  }

  void afterTcp(long bytes) {
    if (offerPolicy != null && offerPolicy.count(bytes)) {
      var _ = offer();
    }
  }

  synchronized void beforeUrgentInline() throws SocketException {
    if (carrier != null) {
      throw new SocketException(
          "the verbs4j agent has moved this connection, which cannot then take urgent data;"
              + " set the option sooner, or leave the port out with skip-ports");
    }
  }

  void shutdown(int how) throws IOException {
    Markers pending = markers;
    if (pending != null && how != Jdk.SHUT_WR) {
      pending.awaitArrival();
    }
    synchronized (this) {
      try {
        Jdk.shutdown(fd, how);
      } finally {
        inputShut |= how != Jdk.SHUT_WR;
        outputShut |= how != Jdk.SHUT_RD;
        stopLanes();
      }
    }
  }

  /** Wakes the threads that are blocked on the connection, so that the last of them closes it. */
  void abort() {
    beginClose();
    synchronized (this) {
      stopLanes();
    }
  }

  void close() throws IOException {
    try {
      beginClose();
      input.awaitReader();
      watchers.forgetAll();
    } finally {
      try {
        // Close the socket first, so that a peer whose lane ends finds the FIN or the reset there
        // already.
        Jdk.close(fd);
      } finally {
        release();
      }
    }
  }

  private void beginClose() {
    Markers pending = markers;
    if (pending != null && !closing) {
      pending.awaitArrival();
    }
    synchronized (this) {
      boolean first = !closing;
      closing = true;
      inputShut = true;
      outputShut = true;
      if (first && carrier != null && carrier.input().available() > 0) {
        resetOnClose();
      }
    }
  }

  /**
   * Makes the close send a reset, as the kernel does for a socket that is closed with bytes unread.
   */
  private void resetOnClose() {
    try {
      Jdk.setOption(fd, StandardSocketOptions.SO_LINGER, 0);
    } catch (IOException _) {
      // The peer then gets the end of the stream, and an error at its second write.
    }
  }

  private void stopLanes() {
    Carrier moved = carrier;
    if (moved != null) {
      if (outputShut) {
        moved.output().stop();
      }
      if (inputShut) {
        moved.input().stop();
      }
      if (inputShut && outputShut) {
        moved.stopReading();
      }
    }
  }

  private synchronized void release() {
    stopLanes();
    if (carrier != null) {
      carrier.close();
    }
    if (onClose != null) {
      onClose.run();
    }
  }

  private boolean takesUrgentData() throws IOException {
    return (boolean) withSocket(socket -> Jdk.option(socket, Jdk.URGENT_INLINE));
  }

  /**
   * Starts an offer, and returns whether that worked. Never throws, since it follows a read or
   * write that has succeeded.
   */
  private boolean offer() {
    try {
      mover.offer(this);
      return true;
    } catch (IOException | RuntimeException | Error e) {
      reason = Reason.FAILURE;
      Hooks.report(e);
      return false;
    }
  }
}
