package io.verbs4j.roce.io;

import io.verbs4j.ConnectionOptions;
import io.verbs4j.PortSpace;
import io.verbs4j.Route;
import io.verbs4j.roce.engine.PassiveExchange;
import io.verbs4j.spi.AcceptingDriver;
import io.verbs4j.spi.QueuePairDriver;
import java.time.Duration;

/** The end of a managed connection that a listener got a request for. */
final class PassiveConnection extends RoceConnection implements AcceptingDriver {
  private final PassiveExchange answer;

  PassiveConnection(RoceDevice device, PortSpace space, PassiveExchange answer) {
    super(device, space);
    this.answer = answer;
    exchange = answer;
  }

  @Override
  public Route route() {
    return answer.route();
  }

  @Override
  public void accept(QueuePairDriver queuePair, ConnectionOptions options, Duration timeout) {
    RoceEndpoint endpoint = (RoceEndpoint) queuePair;
    long now = System.nanoTime();
    if (space.isDatagram()) {
      answer.accept(endpoint.number(), endpoint.settings().queueKey(), options.privateData(), now);
    } else {
      boolean shared = endpoint.queues().sharedQueue() != null;
      answer.whenEstablished(() -> keepAlive(endpoint, options.keepalive()));
      answer.accept(endpoint.number(), shared, options, now, nanos(timeout));
    }
  }

  @Override
  public void reject(byte[] privateData) {
    answer.reject(privateData, System.nanoTime());
  }
}
