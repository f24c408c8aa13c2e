package io.verbs4j.queues;

import static io.verbs4j.Attribute.ACCESS;
import static io.verbs4j.Attribute.ACK_TIMEOUT;
import static io.verbs4j.Attribute.ALTERNATE_PATH;
import static io.verbs4j.Attribute.CURRENT_STATE;
import static io.verbs4j.Attribute.INITIATOR_DEPTH;
import static io.verbs4j.Attribute.MIGRATION;
import static io.verbs4j.Attribute.NOTIFY_WHEN_DRAINED;
import static io.verbs4j.Attribute.PARTITION_INDEX;
import static io.verbs4j.Attribute.PATH;
import static io.verbs4j.Attribute.PATH_MTU;
import static io.verbs4j.Attribute.PEER_NUMBER;
import static io.verbs4j.Attribute.PORT;
import static io.verbs4j.Attribute.QUEUE_KEY;
import static io.verbs4j.Attribute.RECEIVE_SEQUENCE;
import static io.verbs4j.Attribute.RESPONDER_RESOURCES;
import static io.verbs4j.Attribute.RETRY_COUNT;
import static io.verbs4j.Attribute.RNR_RETRY_COUNT;
import static io.verbs4j.Attribute.RNR_TIMER;
import static io.verbs4j.Attribute.SEND_SEQUENCE;

import io.verbs4j.Access;
import io.verbs4j.AddressPath;
import io.verbs4j.Attribute;
import io.verbs4j.Attributes;
import io.verbs4j.Device;
import io.verbs4j.DeviceInfo;
import io.verbs4j.Gid;
import io.verbs4j.Limit;
import io.verbs4j.PortInfo;
import io.verbs4j.QueuePairState;
import io.verbs4j.QueuePairType;
import io.verbs4j.RdmaException;
import io.verbs4j.memory.Rights;
import io.verbs4j.values.Checks;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The queue pair state machine: which moves are legal, and the attributes that each takes. */
public final class Transitions {
  private static final Set<Attribute<?>> RELIABLE_ONLY =
      Set.of(
          RESPONDER_RESOURCES,
          INITIATOR_DEPTH,
          RNR_TIMER,
          ACK_TIMEOUT,
          RETRY_COUNT,
          RNR_RETRY_COUNT);
  private static final Set<Attribute<?>> CONNECTED_ONLY =
      Set.of(ACCESS, PATH, ALTERNATE_PATH, MIGRATION, PATH_MTU, PEER_NUMBER, RECEIVE_SEQUENCE);
  private static final List<Attribute<?>> WHILE_SENDING =
      List.of(CURRENT_STATE, QUEUE_KEY, ACCESS, ALTERNATE_PATH, MIGRATION, RNR_TIMER);
  private static final List<Attribute<?>> AT_INIT =
      List.of(PARTITION_INDEX, PORT, ACCESS, QUEUE_KEY);

  /** The attributes of a move for any type; each type takes those that apply to it. */
  private record Move(List<Attribute<?>> required, List<Attribute<?>> optional) {
    static final Move BARE = new Move(List.of(), List.of());

    static Move taking(List<Attribute<?>> optional) {
      return new Move(List.of(), optional);
    }
  }

  private Transitions() {}

  static void check(QueuePairType type, QueuePairState from, QueuePairState to, Attributes given) {
    Move move = legal(type, from, to);
    String what = "the move from " + from + " to " + to;
    List<Attribute<?>> missing =
        move.required.stream().filter(a -> applies(a, type) && !given.has(a)).toList();
    if (!missing.isEmpty()) {
      throw new IllegalArgumentException(what + " needs " + missing);
    }
    List<Attribute<?>> surplus =
        given.present().stream().filter(a -> !takes(move, type, a)).toList();
    if (!surplus.isEmpty()) {
      throw new IllegalArgumentException(what + " of type " + type + " does not take " + surplus);
    }
    if (given.getOrDefault(CURRENT_STATE, from) != from) {
      throw new IllegalStateException("the state is " + from + ", not " + given.get(CURRENT_STATE));
    }
  }

  /** The subset of the attributes that the move takes. */
  public static Attributes select(
      QueuePairType type, QueuePairState from, QueuePairState to, Attributes all) {
    Move move = legal(type, from, to);
    Attributes selected = all;
    for (Attribute<?> attribute : all.present()) {
      selected = takes(move, type, attribute) ? selected : selected.without(attribute);
    }
    return selected;
  }

  /** Checks values against the device, and returns them with each path's GID index chosen. */
  static Attributes checkValues(Device device, Attributes given) throws RdmaException {
    DeviceInfo info = device.info();
    Checks.withinLimit(
        "INITIATOR_DEPTH", given.getOrDefault(INITIATOR_DEPTH, 0), 0, info, Limit.INITIATOR_DEPTH);
    Checks.withinLimit(
        "RESPONDER_RESOURCES",
        given.getOrDefault(RESPONDER_RESOURCES, 0),
        0,
        info,
        Limit.RESPONDER_RESOURCES);
    Checks.inRange("PORT", given.getOrDefault(PORT, 1), 1, info.portCount());
    if (given.getOrDefault(PARTITION_INDEX, 0) != 0) {
      int keys = device.port(given.getOrDefault(PORT, 1)).partitionKeys().size();
      Checks.inRange("PARTITION_INDEX", given.get(PARTITION_INDEX), 0, keys - 1);
    }
    Attributes checked = given;
    for (Attribute<AddressPath> path : List.of(PATH, ALTERNATE_PATH)) {
      checked =
          given.has(path) ? checked.with(path, completePath(device, given.get(path))) : checked;
    }
    return checked;
  }

  public static AddressPath completePath(Device device, AddressPath path) throws RdmaException {
    PortInfo port = device.port(path.port());
    if (path.gid() == null) {
      if (port.needsGlobalRoute()) {
        throw new IllegalArgumentException("a path from " + device.info().name() + " needs a GID");
      }
      return path;
    }
    if (path.gidIndex() == AddressPath.BEST_GID) {
      return path.withGidIndex(bestGid(port, path.gid()).index());
    }
    if (port.gids().stream().noneMatch(entry -> entry.index() == path.gidIndex())) {
      throw new IllegalArgumentException(
          "port " + port.number() + " has no GID with index " + path.gidIndex());
    }
    return path;
  }

  /** The port's best GID, preferring one with the destination's IP family and scope. */
  static PortInfo.GidEntry bestGid(PortInfo port, @Nullable Gid destination) throws RdmaException {
    if (port.gids().isEmpty()) {
      throw new RdmaException(
          RdmaException.Reason.UNREACHABLE,
          "port " + port.number() + " has no GID",
          "bring it up and give it an address",
          null);
    }
    return port.gids().stream()
        .filter(entry ->
            destination != null && sameKind(entry.gid().toAddress(), destination.toAddress()))
        .findFirst()
        .orElse(port.gids().getFirst());
  }

  private static boolean sameKind(InetAddress one, InetAddress other) {
    return one instanceof Inet4Address == other instanceof Inet4Address
        && one.isLinkLocalAddress() == other.isLinkLocalAddress()
        && one.isLoopbackAddress() == other.isLoopbackAddress();
  }

  static Attributes initial(QueuePairShape shape) {
    Attributes common = Attributes.of(PARTITION_INDEX, 0).with(PORT, shape.port());
    return switch (shape.type()) {
      case UNRELIABLE_DATAGRAM -> common.with(QUEUE_KEY, shape.queueKey());
      case UNRELIABLE_CONNECTED -> common.with(ACCESS, Set.of(Access.REMOTE_WRITE));
      case RELIABLE_CONNECTED -> common.with(ACCESS, Rights.asSet(Rights.REMOTE));
    };
  }

  private static boolean takes(Move move, QueuePairType type, Attribute<?> attribute) {
    return applies(attribute, type)
        && (move.required.contains(attribute) || move.optional.contains(attribute));
  }

  private static boolean applies(Attribute<?> attribute, QueuePairType type) {
    return switch (type) {
      case RELIABLE_CONNECTED -> attribute != QUEUE_KEY;
      case UNRELIABLE_CONNECTED -> attribute != QUEUE_KEY && !RELIABLE_ONLY.contains(attribute);
      case UNRELIABLE_DATAGRAM ->
          !RELIABLE_ONLY.contains(attribute) && !CONNECTED_ONLY.contains(attribute);
    };
  }

  private static Move legal(QueuePairType type, QueuePairState from, QueuePairState to) {
    Move move =
        switch (to) {
          case RESET -> Move.BARE;
          case ERROR -> from == QueuePairState.RESET ? null : Move.BARE;
          case INIT -> toInit(from);
          case READY_TO_RECEIVE -> toReceiving(from);
          case READY_TO_SEND -> toSending(from);
          case SEND_QUEUE_DRAINED -> toDrained(type, from);
          case SEND_QUEUE_ERROR -> null;
        };
    if (move == null) {
      throw new IllegalStateException("a queue pair cannot move from " + from + " to " + to);
    }
    return move;
  }

  private static @Nullable Move toInit(QueuePairState from) {
    return switch (from) {
      case RESET -> new Move(AT_INIT, List.of());
      case INIT -> Move.taking(AT_INIT);
      default -> null;
    };
  }

  private static @Nullable Move toReceiving(QueuePairState from) {
    return from != QueuePairState.INIT
        ? null
        : new Move(
            List.of(PATH, PATH_MTU, PEER_NUMBER, RECEIVE_SEQUENCE, RESPONDER_RESOURCES, RNR_TIMER),
            List.of(PARTITION_INDEX, QUEUE_KEY, ACCESS, ALTERNATE_PATH));
  }

  private static @Nullable Move toSending(QueuePairState from) {
    return switch (from) {
      case READY_TO_RECEIVE ->
          new Move(
              List.of(SEND_SEQUENCE, ACK_TIMEOUT, RETRY_COUNT, RNR_RETRY_COUNT, INITIATOR_DEPTH),
              WHILE_SENDING);
      case READY_TO_SEND, SEND_QUEUE_DRAINED -> Move.taking(WHILE_SENDING);
      case SEND_QUEUE_ERROR -> Move.taking(List.of(CURRENT_STATE, QUEUE_KEY, ACCESS));
      default -> null;
    };
  }

  private static @Nullable Move toDrained(QueuePairType type, QueuePairState from) {
    List<Attribute<?>> optional =
        new ArrayList<>(
            List.of(PARTITION_INDEX, QUEUE_KEY, PATH, ALTERNATE_PATH, ACCESS, MIGRATION));
    if (type == QueuePairType.RELIABLE_CONNECTED) {
      optional.addAll(RELIABLE_ONLY);
      optional.add(PORT);
    }
    return switch (from) {
      case READY_TO_SEND -> Move.taking(List.of(NOTIFY_WHEN_DRAINED));
      case SEND_QUEUE_DRAINED -> Move.taking(optional);
      default -> null;
    };
  }
}
