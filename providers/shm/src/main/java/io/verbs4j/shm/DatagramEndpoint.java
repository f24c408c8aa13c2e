package io.verbs4j.shm;

import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import io.verbs4j.AddressHandle;
import io.verbs4j.AddressPath;
import io.verbs4j.CompletionStatus;
import io.verbs4j.Gid;
import io.verbs4j.PostFlags;
import io.verbs4j.QueuePairState;
import io.verbs4j.linux.Pages;
import io.verbs4j.soft.SoftDomain;
import io.verbs4j.spi.DriverCounter;
import io.verbs4j.spi.Opcodes;
import io.verbs4j.spi.QueuePairContext;
import io.verbs4j.spi.WorkQueue;
import java.lang.foreign.ValueLayout;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * An unreliable datagram queue pair. It makes a link to each queue pair that it sends to, when it
 * first does, and each link carries datagrams one way.
 */
final class DatagramEndpoint extends ShmEndpoint {
  private static final int HEADER_BYTES = AddressHandle.HEADER_BYTES;
  private static final int DATAGRAMS_PER_STEP = 128;
  private static final int INFINIBAND_NEXT_HEADER = 0x1B;
  private static final ValueLayout.OfLong NETWORK_WORD =
      JAVA_LONG_UNALIGNED.withOrder(ByteOrder.BIG_ENDIAN);

  private record Inbound(ShmLink link, int sourceNumber) {}

  private record Outbound(
      ShmLink link, QueuePairLinker.Address destination, PeerWaitTimer silence) {}

  private final QueuePairContext queues;
  private final WorkQueue sends;
  private final WorkQueue receives;
  private final Payloads sent;
  private final Payloads received;
  private final Records.Head head = new Records.Head();
  private final List<Inbound> inbound = new ArrayList<>();
  private final List<Outbound> outbound = new ArrayList<>();
  private final BooleanSupplier receiveStep = this::receive;
  private boolean sending;
  private boolean receiving;
  private boolean hidingReceives;

  DatagramEndpoint(ShmDevice device, SoftDomain domain, QueuePairContext queues) {
    super(device, domain, queues);
    this.queues = queues;
    sends = queues.sends();
    receives = queues.receives();
    sent = new Payloads(sends, sendBuffers());
    received = new Payloads(receives, receiveBuffers());
  }

  @Override
  void called(ShmLink link, QueuePairLinker.Address caller) {
    link.attachTo(this, true);
    inbound.add(new Inbound(link, caller.number()));
    link.open(0);
    resume();
  }

  @Override
  void linkEnded(ShmLink link) {
    exhaust(receiveStep);
    // Drop a datagram that waits for this link now, so that it does not cause another link.
    send();
    inbound.removeIf(from -> from.link == link);
    outbound.removeIf(to -> to.link == link);
    closeAfterStep(link);
    resume();
  }

  @Override
  protected void entered(QueuePairState state) {
    exhaust(receiveStep);
    sending = state == QueuePairState.READY_TO_SEND;
    receiving = state != QueuePairState.RESET && state != QueuePairState.INIT;
    noteDrained();
  }

  @Override
  protected boolean progress() {
    boolean worked = receive();
    worked |= send();
    if (worked) {
      noteWork();
    } else if (hasTurnedIdle()) {
      forEachLink(ShmLink::confirmAnnouncement);
    }
    return worked;
  }

  @Override
  protected boolean sleep() {
    forEachLink(ShmLink::sleep);
    return !progress();
  }

  @Override
  protected void wake() {
    forEachLink(ShmLink::wake);
  }

  @Override
  public void sendsPosted() {
    expectPolls();
    send();
  }

  @Override
  public void receivesPosted() {
    if (hadNoReceive() && receiving) {
      hidingReceives = true;
      exhaust(receiveStep);
      hidingReceives = false;
    }
  }

  @Override
  protected void stop() {
    sending = false;
    receiving = false;
  }

  @Override
  protected void release() {
    forEachLink(ShmLink::close);
    inbound.clear();
    outbound.clear();
  }

  private void forEachLink(Consumer<ShmLink> action) {
    for (int i = 0; i < inbound.size(); i++) {
      action.accept(inbound.get(i).link);
    }
    for (int i = 0; i < outbound.size(); i++) {
      action.accept(outbound.get(i).link);
    }
  }

  private boolean send() {
    long first = sends.finished();
    while (sending && !sends.isEmpty()) {
      int at = sends.oldest();
      AddressPath path = domain().path((int) sends.firstOperand(at));
      if (path == null) {
        failSends(CompletionStatus.LOCAL_OPERATION_ERROR, "its address handle was closed");
      } else if (!sendBuffers().areUsable(at, false)) {
        failSends(
            CompletionStatus.LOCAL_PROTECTION_ERROR, "a buffer's memory is no longer registered");
      } else if (deliverOrLose(at, path)) {
        queues.completeSend();
      } else {
        break;
      }
    }
    return sends.finished() != first;
  }

  private void failSends(CompletionStatus status, String problem) {
    sending = false;
    failSend(status, problem);
  }

  /** Delivers a datagram or drops it; false if it must wait a while for its destination. */
  private boolean deliverOrLose(int at, AddressPath path) {
    Gid gid = path.gid();
    Outbound to = gid == null ? null : linkTo(gid, (int) sends.secondOperand(at));
    if (to == null || to.link.peerIsGone()) {
      return lose();
    }
    int length = HEADER_BYTES + sends.length(at);
    long body =
        to.link.peerExpects(0)
            ? to.link.requests().claim(Records.HEAD_BYTES + length)
            : RingWriter.FULL;
    if (body == RingWriter.FULL) {
      return to.silence.hasLasted(PeerWaitTimer.UNRELIABLE_NANOS) && lose();
    }
    to.silence.end();
    int queueKey = sends.remoteKey(at) < 0 ? settings().queueKey() : sends.remoteKey(at);
    long data = body + Records.HEAD_BYTES;
    Records.writeHead(body, 0, queueKey, sends.immediate(at), 0, length);
    writeGlobalHeader(data, path, to.destination.gid(), sends.length(at));
    if (sent.gather(sends.finished(), 0, data + HEADER_BYTES, sends.length(at))) {
      boolean solicited = (sends.flags(at) & PostFlags.SOLICITED) != 0;
      to.link
          .requests()
          .publish(Records.header(sends.opcode(at), solicited, Records.HEAD_BYTES + length, 0));
      to.link.announce();
    }
    return true;
  }

  private boolean lose() {
    queues.count(DriverCounter.DROPPED_UNDELIVERABLE);
    return true;
  }

  private void writeGlobalHeader(long at, AddressPath path, Gid destination, int length) {
    long versionClassAndLabel = 6L << 28 | (long) path.trafficClass() << 20 | path.flowLabel();
    Pages.ALL.set(
        NETWORK_WORD,
        at,
        versionClassAndLabel << 32
            | (long) length << 16
            | INFINIBAND_NEXT_HEADER << 8
            | path.hopLimit());
    Pages.ALL.set(NETWORK_WORD, at + 8, device.gid().high());
    Pages.ALL.set(NETWORK_WORD, at + 16, device.gid().low());
    Pages.ALL.set(NETWORK_WORD, at + 24, destination.high());
    Pages.ALL.set(NETWORK_WORD, at + 32, destination.low());
  }

  private @Nullable Outbound linkTo(Gid gid, int number) {
    for (int i = 0; i < outbound.size(); i++) {
      Outbound to = outbound.get(i);
      if (to.destination.number() == number && to.destination.gid().equals(gid)) {
        return to;
      }
    }
    QueuePairLinker.Address destination = new QueuePairLinker.Address(gid, number);
    ShmLink link = Names.isDeviceGid(gid) ? device.linkTo(this, destination) : null;
    if (link == null) {
      return null;
    }
    if (isParked()) {
      link.sleep();
    }
    outbound.add(new Outbound(link, destination, new PeerWaitTimer(this)));
    return outbound.getLast();
  }

  private boolean receive() {
    boolean worked = false;
    for (int i = 0; i < inbound.size(); i++) {
      worked |= receiveFrom(inbound.get(i));
    }
    return worked;
  }

  private boolean receiveFrom(Inbound from) {
    RingReader ring = from.link.peerRequests();
    for (int left = DATAGRAMS_PER_STEP; left > 0; left--) {
      long header = ring.peek();
      if (header == RingReader.EMPTY || Records.kind(header) == Records.MALFORMED) {
        break;
      }
      // The length of a loan is not that of its record, and no datagram is lent.
      if (receiving
          && head.read(ring.body(), header)
          && !head.lent
          && head.length >= HEADER_BYTES) {
        store(header, from.sourceNumber);
      }
      ring.advance(header);
    }
    if (!ring.release()) {
      return false;
    }
    from.link.announce();
    return true;
  }

  private void store(long header, int sourceNumber) {
    if (head.key != settings().queueKey()) {
      queues.count(DriverCounter.DROPPED_NO_ACCESS);
    } else if (hidingReceives || !takeReceive()) {
      queues.count(DriverCounter.DROPPED_NO_RECEIVE);
    } else if (head.length > receives.length(receives.oldest())) {
      queues.count(DriverCounter.DROPPED_TOO_LONG);
    } else {
      fillReceive(header, sourceNumber);
    }
  }

  private void fillReceive(long header, int sourceNumber) {
    if (!received.scatter(receives.oldest(), 0, head.data, head.length)) {
      failReceive(
          CompletionStatus.LOCAL_PROTECTION_ERROR, "a receive's memory is no longer registered");
      return;
    }
    boolean immediate = Records.kind(header) == Opcodes.SEND_WITH_IMMEDIATE;
    int flags =
        QueuePairContext.GLOBAL_HEADER
            | Records.solicited(header)
            | (immediate ? QueuePairContext.WITH_IMMEDIATE : 0);
    details().sourceQueuePairNumber = sourceNumber;
    queues.completeReceive(
        QueuePairContext.RECEIVE, head.length, flags, immediate ? head.immediate : 0);
  }
}
