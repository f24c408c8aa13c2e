package io.verbs4j.c.manager;

import static io.verbs4j.ibverbs.abi.Constants.IBV_QP_STATE;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.verbs4j.Access;
import io.verbs4j.Attribute;
import io.verbs4j.Attributes;
import io.verbs4j.Connection;
import io.verbs4j.ConnectionOptions;
import io.verbs4j.ConnectionRequest;
import io.verbs4j.Limit;
import io.verbs4j.QueuePair;
import io.verbs4j.QueuePairBuilder;
import io.verbs4j.QueuePairState;
import io.verbs4j.RdmaException;
import io.verbs4j.c.verbs.Qp;
import io.verbs4j.ibverbs.abi.ControlLayout.QpAttr;
import io.verbs4j.ibverbs.abi.Field;
import io.verbs4j.ibverbs.abi.ManagerLayout.CmId;
import io.verbs4j.ibverbs.abi.ManagerLayout.ConnParam;
import io.verbs4j.ibverbs.abi.QueuePairAttributes;
import io.verbs4j.linux.Pages;
import io.verbs4j.spi.TimerCodes;
import java.io.IOException;
import java.util.Set;

/** Connects, accepts, rejects and disconnects. */
public final class Handshakes {
  private static final int MOST_RETRIES = 7;

  private Handshakes() {}

  public static long connect(Id id, long parameters) throws IOException, InterruptedException {
    id.expect(Id.Stage.ROUTE_RESOLVED, "connect");
    ConnectionOptions options = options(id, parameters, ConnectionOptions.MAXIMUM_DEPTH);
    if (parameters != 0 && !id.isDatagram()) {
      options =
          options.withRetryCount(Math.min(MOST_RETRIES, ConnParam.RETRIES.getInt(parameters)));
    }
    ConnectAttempt attempt = new ConnectAttempt(id, options, queuePair(id, parameters));
    attempt.start();
    id.attempt = attempt;
    return id.finishCall();
  }

  public static long accept(Id id, long parameters) throws IOException {
    ConnectionRequest request = request(id);
    ConnectionOptions options = options(id, parameters, request.initiatorDepth());
    request.startAccept(queuePair(id, parameters), options, request.device().patience());
    id.publishState();
    if (id.isDatagram()) {
      id.releaseEvent();
      return 0;
    }
    return id.finishCall();
  }

  public static long reject(Id id, long data, int length) throws RdmaException {
    request(id).reject(bytes(data, length));
    return 0;
  }

  public static long establish(Id id) throws RdmaException {
    id.attempt().establish(connection(id));
    return 0;
  }

  public static long disconnect(Id id) throws IOException {
    connection(id).disconnect();
    id.disconnects = true;
    id.postWithheld();
    id.publishState();
    EventTranslator.passOn();
    if (id.isSynchronous()) {
      // The disconnect's event is queued by now, unless an earlier call has taken it.
      id.nextEvent();
    }
    return 0;
  }

  /** {@code rdma_init_qp_attr}. */
  public static long attributes(Id id, long to, long maskTo) throws RdmaException {
    QueuePairState next = Qp.stateOf(QpAttr.STATE.getInt(to));
    Attributes attributes;
    if (next == QueuePairState.INIT) {
      Attributes common =
          Attributes.of(Attribute.PARTITION_INDEX, 0)
              .with(Attribute.PORT, CmId.PORT.getInt(id.address));
      attributes =
          id.isDatagram()
              ? common.with(Attribute.QUEUE_KEY, QueuePairBuilder.DEFAULT_QUEUE_KEY)
              : common.with(
                  Attribute.ACCESS,
                  Set.of(Access.REMOTE_READ, Access.REMOTE_WRITE, Access.REMOTE_ATOMIC));
    } else {
      attributes =
          id.request != null
              ? request(id).attributesFor(next, id.options())
              : connection(id).attributesFor(next);
    }
    QpAttr.STRUCT.clear(to);
    QpAttr.STATE.set(to, next.code());
    Field.INTEGER.set(maskTo, IBV_QP_STATE | QueuePairAttributes.write(to, attributes, attributes));
    return 0;
  }

  /**
   * The options in an {@code rdma_conn_param}.
   *
   * @param served how many reads the peer serves. Linux lets a program ask for more
   */
  private static ConnectionOptions options(Id id, long parameters, int served) {
    ConnectionOptions options =
        id.options().withManualTransitions(id.qp() == null && !id.isDatagram());
    if (parameters == 0) {
      return options;
    }
    options =
        options.withPrivateData(
            bytes(ConnParam.DATA.get(parameters), ConnParam.DATA_BYTES.getInt(parameters)));
    if (id.isDatagram()) {
      return options;
    }
    int depth = ConnParam.INITIATOR_DEPTH.getInt(parameters);
    int rnrRetries = Math.min(MOST_RETRIES, ConnParam.RNR_RETRIES.getInt(parameters));
    boolean isLegal = depth <= id.device().info().limit(Limit.INITIATOR_DEPTH);
    // Programs choose a count of RNR retries for Linux's long RNR timer, so use that. With
    // unlimited retries, our short timer is quicker.
    return (rnrRetries == Attribute.UNLIMITED_RNR_RETRIES
            ? options
            : options.withRnrTimer(TimerCodes.rnrTimer(0)))
        .withRnrRetryCount(rnrRetries)
        .withInitiatorDepth(isLegal ? Math.min(depth, served) : depth)
        .withResponderResources(ConnParam.RESPONDER_RESOURCES.getInt(parameters));
  }

  /**
   * The queue pair to connect: the id's own, or the one that the parameters name, or else a
   * placeholder.
   */
  private static QueuePair queuePair(Id id, long parameters) throws RdmaException {
    Qp qp = id.qp();
    if (qp == null && parameters == 0 && !id.isDatagram()) {
      throw new IllegalArgumentException("an id with no queue pair needs parameters that name one");
    }
    if (qp == null && parameters != 0) {
      qp = id.context().queuePair(ConnParam.QUEUE_PAIR.getInt(parameters));
    }
    if (qp == null || qp.type() != id.type()) {
      return placeholderQp(id);
    }
    qp.leaveReset();
    return qp.queuePair;
  }

  static QueuePair placeholderQp(Id id) throws RdmaException {
    if (id.placeholderQp == null) {
      id.placeholderQp = id.device().defaultDomain().queuePair().type(id.type()).depth(1).build();
    }
    return id.placeholderQp;
  }

  private static ConnectionRequest request(Id id) {
    if (id.request == null) {
      throw new IllegalStateException("the id did not come with a connection request");
    }
    return id.request;
  }

  private static Connection connection(Id id) {
    if (id.connection == null) {
      throw new IllegalStateException("the id has not started to connect");
    }
    return id.connection;
  }

  private static byte[] bytes(long data, int length) {
    return data == 0 ? new byte[0] : Pages.ALL.asSlice(data, length).toArray(JAVA_BYTE);
  }
}
