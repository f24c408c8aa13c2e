package io.verbs4j.roce.sim;

import io.verbs4j.AddressPath;
import io.verbs4j.Device;
import io.verbs4j.Feature;
import io.verbs4j.Gid;
import io.verbs4j.QueuePair;
import io.verbs4j.QueuePairBuilder;
import io.verbs4j.QueuePairType;
import io.verbs4j.RdmaException;
import io.verbs4j.roce.engine.AddressedMessage;
import io.verbs4j.roce.engine.Counter;
import io.verbs4j.roce.engine.PacketPool;
import io.verbs4j.roce.engine.PacketSink;
import io.verbs4j.roce.wire.ManagerMessage;
import io.verbs4j.roce.wire.Packet;
import io.verbs4j.soft.Counters;
import io.verbs4j.soft.Endpoint;
import io.verbs4j.soft.SoftDomain;
import io.verbs4j.spi.QueuePairContext;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.function.Consumer;

/** A host of a {@link Network}: the real engines, driven as the provider drives them. */
public final class Node implements PacketSink {
  /** The node whose queue pair this thread is building. */
  static final ThreadLocal<Node> BUILDING = new ThreadLocal<>();

  private static final int SOCKET_PACKETS = 256;
  // Hosts that answer with no jitter fall into step with a switch, and lock others out of it.
  private static final long LONGEST_REACTION_NANOS = 4000;

  public final Gid gid;
  public final Counters<Counter> counters = new Counters<>(Counter.class);

  /** Runs at the end of each turn, and may post and poll. */
  public Runnable program = () -> {};

  /** How many packets that arrive after a gap it keeps. A NIC keeps none. */
  public PacketPool earlyPackets = new PacketPool(4096);

  final Network network;
  Consumer<Datagram> link = this::arrive;
  Consumer<AddressedMessage> mail = _ -> {};

  private final Map<Integer, SimulatedEndpoint> endpoints = new LinkedHashMap<>();
  private final List<QueuePair> pairs = new ArrayList<>();
  private final Queue<Datagram> socket = new ArrayDeque<>();
  private long pausedUntil;
  private long cutOffUntil;
  private long nextTurn = Long.MAX_VALUE;
  private AddressPath path;
  private byte[] begun;

  Node(Network network, Gid gid) {
    this.network = network;
    this.gid = gid;
  }

  /** A queue pair with one completion queue, both of which close with the network. */
  public QueuePair newPair(Device device, QueuePairType type, int depth) throws RdmaException {
    QueuePairBuilder builder =
        device
            .defaultDomain()
            .queuePair()
            .type(type)
            .depth(depth)
            .completions(device.newCompletionQueue(2 * depth))
            .require(Feature.SEND_WITH_IMMEDIATE);
    if (type != QueuePairType.UNRELIABLE_DATAGRAM) {
      builder.require(Feature.WRITE_WITH_IMMEDIATE, Feature.WINDOWS_TYPE_2);
    }
    if (type == QueuePairType.RELIABLE_CONNECTED) {
      builder.require(Feature.ATOMICS);
    }
    BUILDING.set(this);
    try {
      pairs.add(builder.build());
      return pairs.getLast();
    } finally {
      BUILDING.remove();
    }
  }

  /** Stops the process, as a collector does. Its socket goes on filling. */
  public void pause(long duration) {
    pausedUntil = Math.max(pausedUntil, network.elapsed() + duration);
  }

  /** Loses all that is sent to it. */
  public void cutOff(long duration) {
    cutOffUntil = Math.max(cutOffUntil, network.elapsed() + duration);
  }

  /** Takes a packet past the network and the CRC, and answers it. */
  public void inject(Packet packet) {
    deliver(packet);
    turn();
  }

  /** Has it take a turn, unless one is due sooner. */
  public void wakeIn(long delay) {
    long reaction = 1 + network.random.nextLong(LONGEST_REACTION_NANOS);
    long time = Math.max(pausedUntil, network.elapsed() + Math.max(0, delay)) + reaction;
    if (time < nextTurn) {
      nextTurn = time;
      network.after(
          time - network.elapsed(),
          () -> {
            if (nextTurn == time) {
              nextTurn = Long.MAX_VALUE;
              turn();
            }
          });
    }
  }

  Endpoint newEndpoint(SoftDomain domain, QueuePairContext queues) {
    SimulatedEndpoint endpoint = new SimulatedEndpoint(this, domain, queues);
    endpoints.put(endpoint.number(), endpoint);
    return endpoint;
  }

  boolean isCutOff() {
    return network.elapsed() < cutOffUntil;
  }

  private void arrive(Datagram datagram) {
    if (socket.size() < SOCKET_PACKETS) {
      socket.add(datagram);
      wakeIn(0);
    }
  }

  private void turn() {
    if (network.elapsed() < pausedUntil) {
      wakeIn(0);
      return;
    }
    while (!socket.isEmpty()) {
      Packet packet = socket.remove().check();
      if (packet == null) {
        counters.count(Counter.DROPPED_CORRUPT);
      } else {
        deliver(packet);
      }
    }
    long due = Long.MAX_VALUE;
    for (SimulatedEndpoint endpoint : endpoints.values()) {
      endpoint.transmit();
      due = Math.min(due, endpoint.due());
    }
    if (due != Long.MAX_VALUE) {
      wakeIn(due - network.elapsed());
    }
    program.run();
  }

  private void deliver(Packet packet) {
    if (packet.destination == ManagerMessage.QUEUE_PAIR) {
      ManagerMessage message = ManagerMessage.in(packet);
      if (message != null) {
        Gid from = new Gid(packet.envelope().sourceHigh, packet.envelope().sourceLow);
        mail.accept(new AddressedMessage(from, gid, message));
      }
    } else if (endpoints.containsKey(packet.destination)) {
      endpoints.get(packet.destination).receive(packet);
    }
  }

  @Override
  public void begin(AddressPath along, Packet packet) {
    path = along;
    begun = new byte[packet.wireLength()];
    packet.payload = MemorySegment.ofArray(begun);
    packet.payloadOffset = packet.write(packet.payload, 0);
  }

  @Override
  public void commit() {
    network.send(Datagram.sealed(gid, path.gid(), path.trafficClass(), begun));
  }

  @Override
  public int mtu(AddressPath along) {
    return Packet.MAX_PAYLOAD;
  }

  void close() {
    for (QueuePair pair : pairs) {
      pair.close();
      pair.sendCompletions().close();
    }
  }
}
