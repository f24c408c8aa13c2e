package io.verbs4j.roce.sim;

import io.verbs4j.ConnectionEvent;
import io.verbs4j.DatagramPeer;
import io.verbs4j.RdmaException;
import io.verbs4j.spi.ConnectionSink;
import io.verbs4j.spi.PeerOffer;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.List;

/** Writes down what a manager reports of one connection. */
public final class Reports implements ConnectionSink {
  public final List<String> heard = new ArrayList<>();
  public Runnable onResponse = () -> {};
  public byte[] privateData;
  public String problem;

  @Override
  public void responded(PeerOffer offer) {
    heard.add("responded");
    privateData = offer.privateData();
    onResponse.run();
  }

  @Override
  public void lookedUp(DatagramPeer peer, byte[] data) {
    heard.add("found " + peer.queuePairNumber());
    privateData = data;
  }

  @Override
  public void established() {
    heard.add("established");
  }

  @Override
  public void failed(ConnectionEvent.Type type, RdmaException cause) {
    heard.add("failed " + cause.reason());
    problem = cause.getMessage();
    privateData = cause.privateData();
  }

  @Override
  public void disconnected(RdmaException cause) {
    heard.add(cause == null ? "disconnected" : "lost");
  }

  @Override
  public void inform(ConnectionEvent.Type type) {
    heard.add(type.name());
  }

  @Override
  public void addressResolved() {
    throw new UnsupportedOperationException();
  }

  @Override
  public void routeResolved() {
    throw new UnsupportedOperationException();
  }

  @Override
  public void joined(InetAddress group, DatagramPeer peer) {
    throw new UnsupportedOperationException();
  }

  @Override
  public void joinFailed(InetAddress group, RdmaException cause) {
    throw new UnsupportedOperationException();
  }
}
