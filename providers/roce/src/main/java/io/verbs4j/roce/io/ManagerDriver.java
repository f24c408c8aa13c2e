package io.verbs4j.roce.io;

import io.verbs4j.AddressPath;
import io.verbs4j.Gid;
import io.verbs4j.RdmaException;
import io.verbs4j.roce.engine.AddressedMessage;
import io.verbs4j.roce.engine.Counter;
import io.verbs4j.roce.engine.Manager;
import io.verbs4j.roce.engine.PassiveExchange;
import io.verbs4j.roce.wire.Packet;
import io.verbs4j.soft.Timer;
import io.verbs4j.support.Unpredictable;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Runs a device's connection manager on its reactor. A thread that reads a socket may hold a queue
 * lock, and so cannot take the control lock; messages are queued here in between.
 */
final class ManagerDriver implements Manager.Host {
  private static final int MOST_WAITING = 4096;
  private static final long LINGER_NANOS = 700_000_000;

  private final Manager manager;
  private final List<RoceListener> listeners = new CopyOnWriteArrayList<>();
  private final RoceDevice device;
  private final Queue<AddressedMessage> waiting = new LinkedBlockingQueue<>(MOST_WAITING);
  private final Timer timer;
  // Guarded by the control lock.
  private final Queue<Gid> endedPeers = new ArrayDeque<>();
  private @Nullable Outbox outbox;
  private boolean closed;

  ManagerDriver(RoceDevice device) {
    this.device = device;
    manager = new Manager(this, device.counters, Unpredictable::nextLong);
    timer = new Timer(device.reactor(), this::run);
  }

  /** Passes a message to the device that it is for, or to one that will turn it down. */
  static void route(AddressedMessage addressed, LocalPort localPort) {
    ManagerDriver chosen = localPort.keeper().managerDriver();
    for (RoceDevice device : localPort.devices()) {
      ManagerDriver driver = device.managerDriver();
      if (driver.manager.knows(addressed)) {
        chosen = driver;
        break;
      }
      if (addressed.message().kind().opens() && driver.listenerFor(addressed) != null) {
        chosen = driver;
      }
    }
    if (chosen.waiting.offer(addressed)) {
      chosen.timer.by(System.nanoTime());
    } else {
      chosen.device.count(Counter.DROPPED_OVERFLOW);
    }
  }

  void peerEnded(Gid peer) {
    endedPeers.add(peer);
    timer.by(System.nanoTime());
  }

  void addListener(RoceListener listener) {
    listeners.add(listener);
  }

  void removeListener(RoceListener listener) {
    listeners.remove(listener);
  }

  Manager manager() {
    return manager;
  }

  private void run() {
    List<Gid> ended;
    synchronized (device.controlLock()) {
      ended = List.copyOf(endedPeers);
      endedPeers.clear();
    }
    if (!ended.isEmpty()) {
      // First read what those peers sent before they ended.
      for (LocalPort localPort : device.localPorts().all()) {
        localPort.reader().readAllWaiting();
      }
    }
    synchronized (device.controlLock()) {
      if (closed) {
        return;
      }
      for (int left = waiting.size(); left > 0; left--) {
        manager.receive(waiting.remove(), System.nanoTime());
      }
      ended.forEach(peer -> manager.peerEnded(peer, System.nanoTime()));
      manager.expire(System.nanoTime());
      device.controlLock().notifyAll();
    }
  }

  @Override
  public void send(AddressedMessage addressed) {
    try {
      if (outbox == null) {
        outbox = Outbox.open(device);
      }
      Packet packet = addressed.message().toPacket();
      MemorySegment bytes = packet.payload;
      outbox.begin(path(addressed.from(), addressed.to()), packet);
      MemorySegment.copy(bytes, 0, packet.payload, packet.payloadOffset, packet.payloadLength);
      outbox.commit();
      outbox.flush();
    } catch (RdmaException noMemory) {
      device.count(Counter.SENDS_REFUSED);
    }
  }

  @Override
  public int mtu(Gid own) {
    return device.localPorts().mtu(device.localPorts().withGid(own));
  }

  @Override
  public AddressPath path(Gid own, Gid peer) {
    return AddressPath.to(peer).withGidIndex(device.localPorts().indexOf(own));
  }

  @Override
  public @Nullable Consumer<PassiveExchange> listenerFor(AddressedMessage request) {
    for (RoceListener listener : listeners) {
      if (listener.serves(request)) {
        return listener::report;
      }
    }
    return null;
  }

  @Override
  public void expireBy(long time) {
    timer.by(time);
  }

  /** Waits a moment for peers to confirm disconnects, since nobody could resend them later. */
  void close() {
    boolean interrupted = Thread.interrupted();
    long deadline = System.nanoTime() + LINGER_NANOS;
    synchronized (device.controlLock()) {
      try {
        while (manager.isDisconnecting() && deadline - System.nanoTime() > 0) {
          TimeUnit.NANOSECONDS.timedWait(device.controlLock(), deadline - System.nanoTime());
        }
      } catch (InterruptedException e) {
        interrupted = true;
      }
      closed = true;
      if (outbox != null) {
        outbox.close();
      }
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }
}
