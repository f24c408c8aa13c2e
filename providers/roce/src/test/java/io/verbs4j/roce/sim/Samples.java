package io.verbs4j.roce.sim;

import io.verbs4j.Access;
import io.verbs4j.AddressHandle;
import io.verbs4j.AddressPath;
import io.verbs4j.Device;
import io.verbs4j.Gid;
import io.verbs4j.MemoryRegion;
import io.verbs4j.MemoryWindow;
import io.verbs4j.PortSpace;
import io.verbs4j.QueuePair;
import io.verbs4j.QueuePairBuilder;
import io.verbs4j.QueuePairType;
import io.verbs4j.RdmaException;
import io.verbs4j.SendBatch;
import io.verbs4j.roce.engine.ActiveExchange;
import io.verbs4j.roce.engine.PassiveExchange;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/** What the engines send in conversations that between them use every kind of packet. */
public final class Samples {
  public static final Terms TERMS = Terms.PLAIN.withMtu(256);
  public static final int LONG_MESSAGE = 601;
  public static final int IMMEDIATE = 0x1122_3344;
  public static final int QUEUE_KEY = QueuePairBuilder.DEFAULT_QUEUE_KEY;
  public static final int CALLER = 0x11_1111;
  public static final int ACCEPTOR = 0x22_2222;

  private Samples() {}

  /** Posts every kind of request that a queue pair has, for a peer that shares its region. */
  public static int postEverything(
      QueuePair pair, MemoryRegion region, Gid peer, int peerNumber, List<AutoCloseable> made)
      throws RdmaException {
    SendBatch batch = pair.newSendBatch(32);
    int key = region.remoteKey();
    long address = region.address();
    if (pair.type() == QueuePairType.UNRELIABLE_DATAGRAM) {
      AddressHandle path = pair.domain().newAddressHandle(AddressPath.to(peer));
      made.add(path);
      batch.send(0).buffer(region, 0, 30).to(path, peerNumber, QUEUE_KEY);
      batch.send(0).buffer(region, 0, 30).to(path, peerNumber, QUEUE_KEY).immediate(IMMEDIATE);
    } else {
      for (int length : new int[] {30, LONG_MESSAGE}) {
        batch.send(0).buffer(region, 0, length).solicited();
        batch.send(0).buffer(region, 0, length).immediate(IMMEDIATE);
        batch.write(0, address + 1024, key).buffer(region, 0, length);
        batch.write(0, address + 1024, key).buffer(region, 0, length).immediate(IMMEDIATE);
        if (pair.type() == QueuePairType.RELIABLE_CONNECTED) {
          batch.read(0, address, key).buffer(region, 1024, length);
        }
      }
    }
    if (pair.type() == QueuePairType.RELIABLE_CONNECTED) {
      batch.fetchAndAdd(0, address + 2048, key, 7).buffer(region, 2056, 8);
      batch.compareAndSwap(0, address + 2048, key, 7, 9).buffer(region, 2056, 8);
    }
    int count = batch.size();
    batch.post();
    return count;
  }

  /** Both directions of a queue pair's traffic, which ends in a refusal if it is reliable. */
  public static List<Datagram> ofTransport(
      MemoryRegion region, Device device, QueuePairType type, String from, String to)
      throws Exception {
    List<Datagram> sent = new ArrayList<>();
    List<AutoCloseable> made = new ArrayList<>();
    try (Network network = new Network(1)) {
      network.tap = sent::add;
      Node a = network.node(from);
      Node b = network.node(to);

      QueuePair sender = a.newPair(device, type, 32);
      QueuePair receiver = b.newPair(device, type, 32);
      if (type == QueuePairType.UNRELIABLE_DATAGRAM) {
        sender.activate();
        receiver.activate();
      } else {
        TERMS.join(a, sender, b, receiver);
      }
      postEverything(sender, region, b.gid, receiver.number(), made);
      network.runFor(Network.MILLISECOND / 2);
      for (int i = 0; i < 8; i++) {
        receiver.postReceive(i, region, 3072, 1024);
      }
      network.runFor(Network.SECOND);
      if (type != QueuePairType.UNRELIABLE_DATAGRAM) {
        invalidateAndGetRefused(network, b, sender, receiver, region, made);
      }
    }
    for (AutoCloseable each : made) {
      each.close();
    }
    return sent;
  }

  private static void invalidateAndGetRefused(
      Network network,
      Node b,
      QueuePair sender,
      QueuePair receiver,
      MemoryRegion region,
      List<AutoCloseable> made)
      throws RdmaException {
    new Bottleneck(b, 0.1, 1 << 20, 100); // It marks, which draws a congestion notice.
    for (int length : new int[] {30, LONG_MESSAGE}) {
      MemoryWindow window = receiver.domain().newWindow(MemoryWindow.Type.TWO);
      made.add(window);
      receiver.newSendBatch(1).bind(0, window, region, 0, 64, Set.of(Access.REMOTE_READ)).post();
      network.runFor(Network.SECOND);
      // The first is lost, so that the second draws a sequence error.
      b.cutOff(5 * Network.MICROSECOND);
      sender.postWrite(0, region, 0, 30, region.remote(), 1024);
      network.runFor(5 * Network.MICROSECOND);
      sender
          .newSendBatch(1)
          .send(0)
          .buffer(region, 0, length)
          .invalidating(window.remoteKey())
          .post();
      network.runFor(Network.SECOND);
    }
    sender.postWrite(0, region, 0, 30, region.address() - 1, region.remoteKey());
    network.runFor(Network.SECOND);
  }

  /** A slow acceptance and a disconnect, a rejection, and a look-up. */
  public static List<Datagram> ofManager(String from, String to) {
    List<Datagram> sent = new ArrayList<>();
    try (Network network = new Network(1)) {
      network.tap = sent::add;
      Office caller = new Office(network.node(from));
      Node b = network.node(to);
      Office callee = new Office(b);
      List<PassiveExchange> answers = new ArrayList<>();
      callee.listener =
          answer -> {
            answer.reportTo(new Reports());
            answers.add(answer);
          };
      byte[] data = {1, 2, 3};
      ActiveExchange call = caller.call(b, PortSpace.RELIABLE, CALLER, data, new Reports());
      network.runFor(50 * Network.MILLISECOND);
      callee.accept(answers.getLast(), ACCEPTOR, data);
      network.runFor(Network.MILLISECOND);
      call.establish();
      call.disconnect(network.now());
      caller.call(b, PortSpace.RELIABLE, CALLER, data, new Reports());
      network.runFor(Network.MILLISECOND);
      answers.getLast().reject(data, network.now());
      caller.call(b, PortSpace.DATAGRAM, CALLER, data, new Reports());
      network.runFor(Network.MILLISECOND);
      answers.getLast().accept(ACCEPTOR, QUEUE_KEY, data, network.now());
      network.runFor(Network.MILLISECOND);
    }
    return sent;
  }
}
