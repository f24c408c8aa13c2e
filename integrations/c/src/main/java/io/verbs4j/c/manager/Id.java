package io.verbs4j.c.manager;

import io.verbs4j.Connection;
import io.verbs4j.ConnectionEvent;
import io.verbs4j.ConnectionOptions;
import io.verbs4j.ConnectionRequest;
import io.verbs4j.Device;
import io.verbs4j.PortSpace;
import io.verbs4j.QueuePair;
import io.verbs4j.QueuePairType;
import io.verbs4j.RdmaException;
import io.verbs4j.c.bridge.CObject;
import io.verbs4j.c.verbs.Adapter;
import io.verbs4j.c.verbs.Adapters;
import io.verbs4j.c.verbs.Context;
import io.verbs4j.c.verbs.Qp;
import io.verbs4j.ibverbs.abi.ControlLayout.QpInit;
import io.verbs4j.ibverbs.abi.Field;
import io.verbs4j.ibverbs.abi.ManagerLayout.CmId;
import io.verbs4j.ibverbs.abi.ManagerLayout.Ipv4;
import io.verbs4j.ibverbs.abi.ManagerLayout.PathRecord;
import io.verbs4j.linux.ErrnoException;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * An {@code rdma_cm_id}: its channel, its device and its end. One with no channel is synchronous.
 */
public final class Id extends CObject {
  /** How far an id has come in binding and resolving. */
  enum Stage {
    NEW,
    BOUND,
    LISTENING,
    ADDRESS_RESOLVED,
    ROUTE_RESOLVED,
    ENDED
  }

  final PortSpace space;
  private final MulticastGroups groups = new MulticastGroups(this);
  Stage stage = Stage.NEW;
  ConnectionOptions options = ConnectionOptions.DEFAULT;
  boolean ownFamilyOnly;
  boolean holdsPortOnLoopback;
  @Nullable BoundPort port;
  @Nullable InetSocketAddress destination;
  @Nullable Connection connection;
  @Nullable ConnectionRequest request;
  @Nullable ConnectAttempt attempt;
  @Nullable UnreadEvent withheld;
  boolean disconnects;

  /** A queue pair of ours, for a program that connects without naming one of its own. */
  @Nullable QueuePair placeholderQp;

  /** The {@code ibv_qp_init_attr} for the requests that come to a passive endpoint. */
  private @Nullable MemorySegment template;

  private CmChannel channel;
  private boolean synchronous;
  private @Nullable Context context;

  private Id(CmChannel channel, PortSpace space, long userContext) {
    super(CmId.STRUCT.size() + PathRecord.STRUCT.size());
    this.channel = channel;
    this.space = space;
    channel.add(this);
    CmId.CHANNEL.set(address, channel.address);
    CmId.USER_CONTEXT.set(address, userContext);
    CmId.SPACE.set(address, space.code());
    CmId.TYPE.set(address, type().code());
  }

  public static Id create(long channel, long userContext, int spaceCode) throws ErrnoException {
    for (PortSpace space : PortSpace.values()) {
      if (space.code() == spaceCode) {
        Id id =
            new Id(channel == 0 ? CmChannel.create() : CmChannel.at(channel), space, userContext);
        id.synchronous = channel == 0;
        return id;
      }
    }
    throw new IllegalArgumentException(spaceCode + " is not a port space");
  }

  static Id requested(Id listener, ConnectionRequest request) throws IOException {
    Context context = Adapters.of(request.device()).managersContext();
    Id id = new Id(listener.channel, listener.space, 0);
    id.options = ConnectionOptions.DEFAULT.withTypeOfService(listener.options().typeOfService());
    id.request = request;
    id.connection = request.connection();
    id.connection.attach(id);
    id.stage = Stage.ROUTE_RESOLVED;
    id.use(context);
    Routes.show(id, request.connection().route());
    return id;
  }

  public static Id at(long address) {
    return at(address, Id.class);
  }

  /** The port of one of the id's addresses, big-endian. */
  public long portOf(Field socketAddress) {
    return Ipv4.PORT.get(socketAddress.address(address));
  }

  /** For a synchronous id, waits for the event that ends the call. */
  public long finishCall() throws IOException {
    if (!synchronous) {
      return 0;
    }
    DeliveredEvent event = nextEvent();
    return event == null ? channel.await() : event.result();
  }

  public long migrate(long to) throws IOException, InterruptedException {
    if (synchronous && to == 0) {
      throw new IllegalArgumentException("the id is synchronous already");
    }
    moveTo(to == 0 ? CmChannel.create() : CmChannel.at(to), to == 0);
    awaitAcknowledgements();
    return 0;
  }

  public long destroy() throws InterruptedException {
    end();
    releaseEvent();
    awaitAcknowledgements();
    discard();
    return 0;
  }

  QueuePairType type() {
    return space.isDatagram()
        ? QueuePairType.UNRELIABLE_DATAGRAM
        : QueuePairType.RELIABLE_CONNECTED;
  }

  CmChannel channel() {
    return channel;
  }

  boolean isSynchronous() {
    return synchronous;
  }

  boolean isDatagram() {
    return space.isDatagram();
  }

  Device device() {
    return context().device();
  }

  ConnectionOptions options() {
    return options;
  }

  @Nullable InetSocketAddress source() {
    return options.source();
  }

  void setSource(InetSocketAddress source) {
    options = options.withSource(source);
  }

  void setTypeOfService(int value) {
    options = options.withTypeOfService(value);
  }

  void setAckTimeout(Duration timeout) {
    options = options.withAckTimeout(timeout);
  }

  /** The port that the id has bound. */
  int portNumber() {
    return Objects.requireNonNull(port).number();
  }

  MulticastGroups groups() {
    return groups;
  }

  void leaveGroups() {
    groups.leaveAll();
  }

  /** Closes the connection of the last try, if any, and takes that of the next. */
  void replaceConnection(Connection next) {
    if (connection != null) {
      connection.close();
    }
    connection = next;
  }

  /** The id's attempt to connect; throws if it has made none. */
  ConnectAttempt attempt() {
    if (attempt == null) {
      throw new IllegalStateException("the id is not connecting");
    }
    return attempt;
  }

  /** See {@link ConnectAttempt#triesAgain}. */
  boolean triesAgain(ConnectionEvent event) {
    return attempt != null && attempt.triesAgain(event);
  }

  /** Copies an {@code ibv_qp_init_attr}, for the requests that come to this passive endpoint. */
  void keepTemplate(long init) {
    template = Arena.ofAuto().allocate(QpInit.STRUCT.size(), Long.BYTES);
    QpInit.STRUCT.copy(init, template.address());
  }

  /** The address of the copy that {@link #keepTemplate} made, or 0. */
  long template() {
    return template == null ? 0 : template.address();
  }

  boolean hasDevice() {
    return context != null;
  }

  Context context() {
    if (context == null) {
      throw new IllegalStateException("the id has no device yet; resolve or bind an address first");
    }
    return context;
  }

  Adapter adapter() {
    return context().adapter;
  }

  /**
   * The id's queue pair, or null. It is read from the C structure, since a program may have stored
   * it there itself.
   */
  @Nullable Qp qp() {
    return find(CmId.QUEUE_PAIR.get(address), Qp.class);
  }

  void expect(Stage expected, String action) {
    if (stage != expected || connection != null) {
      throw new IllegalStateException(
          "an id can "
              + action
              + " only when it is "
              + expected
              + ", and this one is "
              + (connection != null ? "in use" : stage));
    }
  }

  void use(Context device) throws RdmaException {
    context = device;
    CmId.CONTEXT.set(address, device.address);
    CmId.PORT.set(address, 1);
    if (CmId.DOMAIN.get(address) == 0) {
      CmId.DOMAIN.set(address, device.defaultDomain().address);
    }
  }

  /**
   * Copies the queue pair's state to its C structure, after the connection manager has changed it.
   */
  void publishState() {
    Qp qp = qp();
    if (qp != null) {
      qp.publishState();
    }
  }

  void postUnlessEnded(ConnectionEvent.Type type) {
    if (stage != Stage.ENDED) {
      new UnreadEvent(this, type).post();
    }
  }

  void postWithheld() {
    if (withheld != null && stage != Stage.ENDED) {
      withheld.post();
    }
    withheld = null;
  }

  /**
   * Called when the program reads this id's connection request: takes on the listener's context and
   * its synchronous mode.
   */
  void inheritFrom(Id listener) throws ErrnoException {
    CmId.USER_CONTEXT.set(address, CmId.USER_CONTEXT.get(listener.address));
    if (listener.synchronous) {
      try {
        moveTo(CmChannel.create(), true);
      } catch (ErrnoException e) {
        end();
        discard();
        throw e;
      }
    }
  }

  /** Replaces the event that a synchronous id holds with the next, if there is one. */
  @Nullable DeliveredEvent nextEvent() throws IOException {
    releaseEvent();
    DeliveredEvent event = channel.take();
    CmId.EVENT.set(address, event == null ? 0 : event.address);
    return event;
  }

  void releaseEvent() {
    long held = CmId.EVENT.get(address);
    CmId.EVENT.set(address, 0);
    if (find(held, DeliveredEvent.class) != null) {
      DeliveredEvent.release(held);
    }
  }

  /** Releases the id's port, groups and connection, and drops its unread events. */
  void end() {
    stage = Stage.ENDED;
    releasePort();
    groups.leaveAll();
    if (connection != null) {
      connection.close();
    }
    if (placeholderQp != null) {
      placeholderQp.close();
    }
    for (UnreadEvent unread : channel.extract(notice -> notice.owner().equals(this))) {
      if (unread.listener != null) {
        Id requested = unread.id();
        requested.end();
        requested.discard();
      }
    }
  }

  void releasePort() {
    if (port != null) {
      port.release(this);
      port = null;
    }
  }

  private void discard() {
    channel.remove(this);
    if (synchronous) {
      channel.destroy();
    }
    free();
  }

  /**
   * Moves the id to another channel, with its unread events and the ids of the requests among them.
   */
  private void moveTo(CmChannel next, boolean own) {
    CmChannel old = channel;
    List<UnreadEvent> unread = old.extract(notice -> notice.owner().equals(this));
    old.remove(this);
    next.add(this);
    channel = next;
    CmId.CHANNEL.set(address, next.address);
    for (UnreadEvent notice : unread) {
      notice.post();
      if (notice.listener != null) {
        notice.id().moveTo(next, false);
      }
    }
    if (synchronous) {
      releaseEvent();
      old.destroy();
    }
    synchronous = own;
  }
}
