package io.verbs4j.roce.sim;

import io.verbs4j.QueuePairState;
import io.verbs4j.roce.engine.Service;
import io.verbs4j.roce.wire.Packet;
import io.verbs4j.soft.Endpoint;
import io.verbs4j.soft.SoftDomain;
import io.verbs4j.spi.HeldLock;
import io.verbs4j.spi.QueuePairContext;

/** A queue pair that moves only in its node's turns, whoever polls it. */
final class SimulatedEndpoint extends Endpoint {
  private final Node node;
  private Service service;
  private boolean justReceived;
  private long due;

  SimulatedEndpoint(Node node, SoftDomain domain, QueuePairContext queues) {
    super(domain, queues);
    this.node = node;
  }

  void receive(Packet packet) {
    locked(() -> service.receive(packet, node.network.now()));
    justReceived = true;
  }

  void transmit() {
    if (!justReceived && node.network.elapsed() < due) {
      return;
    }
    due = Long.MAX_VALUE;
    boolean mayWait = justReceived && node.network.random.nextBoolean();
    justReceived = false;
    locked(() -> service.transmit(node.network.now(), mayWait));
    locked(() -> {
      long delay = mayWait ? 0 : service.delay(node.network.now());
      if (delay != Service.IDLE) {
        due = node.network.elapsed() + delay;
      }
    });
  }

  /** When it next wants to transmit, as time elapsed. */
  long due() {
    return due;
  }

  private void locked(Runnable step) {
    HeldLock held = queues().lock().acquire();
    try {
      if (service != null) {
        step.run();
      }
    } finally {
      held.release();
    }
  }

  @Override
  public void sendsPosted() {
    due = 0;
    node.wakeIn(0);
  }

  @Override
  public void receivesPosted() {}

  @Override
  protected void entered(QueuePairState state) {
    if (state == QueuePairState.READY_TO_RECEIVE) {
      service = Service.of(this, node, node.counters, node.earlyPackets);
    }
    if (service != null) {
      service.reconfigure();
    }
  }

  @Override
  protected void stop() {
    Service running = service;
    service = null;
    if (running != null) {
      running.stop();
    }
  }

  @Override
  protected boolean progress() {
    return false;
  }

  @Override
  protected boolean sleep() {
    return true;
  }

  @Override
  protected void wake() {}
}
