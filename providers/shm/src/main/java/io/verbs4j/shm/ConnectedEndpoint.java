package io.verbs4j.shm;

import io.verbs4j.Attribute;
import io.verbs4j.Attributes;
import io.verbs4j.Gid;
import io.verbs4j.QueuePairState;
import io.verbs4j.QueuePairType;
import io.verbs4j.soft.SoftDomain;
import io.verbs4j.spi.HeldLock;
import io.verbs4j.spi.QueuePairContext;
import io.verbs4j.spi.Registration;
import java.lang.foreign.MemorySegment;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.SequencedMap;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** A reliable or unreliable connected queue pair, and the setting up of its one link. */
final class ConnectedEndpoint extends ShmEndpoint {
  private static final int MOST_WAITING_CALLS = 8;

  // How far a poller has come with a message that it waited for.
  private static final int NO_EXCHANGE = 0;
  private static final int RECEIVED = 1;
  private static final int ANSWERED = 2;

  private final Requester requester;
  private final boolean reliable;
  // Links that peers made before this queue pair was given its peer's address.
  private final SequencedMap<ShmLink, QueuePairLinker.Address> waitingCalls =
      new LinkedHashMap<>(0);
  private final BooleanSupplier step = this::progressAtOnce;
  private final ReplyPace pace = new ReplyPace();
  private long writtenAtRest;
  private int exchange;
  private boolean missed;
  private @Nullable ShmLink link;
  private long readThroughPastLinks;
  private long writtenThroughPastLinks;
  private @Nullable Responder responder;
  private QueuePairLinker.@Nullable Address awaitedCaller;

  ConnectedEndpoint(ShmDevice device, SoftDomain domain, QueuePairContext queues) {
    super(device, domain, queues);
    reliable = queues.type() == QueuePairType.RELIABLE_CONNECTED;
    requester = new Requester(this, queues, sendBuffers());
  }

  /** Takes over the link of a managed connection, which keeps the socket. Needs no queue lock. */
  void attach(ShmLink made) {
    HeldLock held = queues().lock().acquire();
    try {
      QueuePairState state = queues().state();
      if (link != null || state == QueuePairState.ERROR || state == QueuePairState.RESET) {
        made.close();
        return;
      }
      made.attachTo(this, false);
      use(made);
      resume();
    } finally {
      held.release();
    }
  }

  /** The link, if the peer is ready for this queue pair's first request. */
  @Nullable ShmLink linkToReadyPeer() {
    Attributes attributes = settings().attributes();
    if (link == null || !link.peerExpects(attributes.get(Attribute.SEND_SEQUENCE))) {
      return null;
    }
    publishRnrRetries(link);
    return link;
  }

  boolean peerIsGone() {
    return link != null && link.peerIsGone();
  }

  @Override
  void called(ShmLink offered, QueuePairLinker.Address caller) {
    if (caller.equals(ownAddress()) && link != null) {
      // This is the far end of the link that this queue pair made to itself.
      offered.closeButPassTrafficTo(link);
      return;
    }
    offered.attachTo(this, true);
    waitingCalls.put(offered, caller);
    if (waitingCalls.size() > MOST_WAITING_CALLS) {
      waitingCalls.pollFirstEntry().getKey().close();
    }
    if (answerCall()) {
      resume();
    }
  }

  @Override
  public void prepareHalt() {
    // A stale link only leaves the work to the halt.
    ShmLink open = link;
    if (open != null) {
      open.revokeExports();
    }
  }

  @Override
  void linkEnded(ShmLink ended) {
    if (waitingCalls.remove(ended) != null) {
      ended.close();
    } else {
      exhaust(step);
      resume();
    }
  }

  @Override
  protected void entered(QueuePairState state) {
    if (state == QueuePairState.READY_TO_RECEIVE) {
      findPeer();
    }
    if (link != null) {
      // Grants carry the rights that were served when they were made.
      link.revokeExports();
      use(link);
      publishRnrRetries(link);
    }
    requester.entered(state);
  }

  private void publishRnrRetries(ShmLink to) {
    to.setRnrRetries(settings().attributes().getOrDefault(Attribute.RNR_RETRY_COUNT, 0));
  }

  /**
   * Links to the peer of a queue pair that is connected by hand. Of the two, the one with the lower
   * address makes the link.
   */
  private void findPeer() {
    Attributes attributes = settings().attributes();
    Gid gid = attributes.get(Attribute.PATH).gid();
    if (link != null || gid == null || !Names.isDeviceGid(gid)) {
      return;
    }
    QueuePairLinker.Address peer =
        new QueuePairLinker.Address(gid, attributes.get(Attribute.PEER_NUMBER));
    if (ownAddress().compareTo(peer) > 0) {
      awaitedCaller = peer;
      answerCall();
    } else {
      link = device.linkTo(this, peer);
    }
  }

  private boolean answerCall() {
    for (Map.Entry<ShmLink, QueuePairLinker.Address> call : waitingCalls.entrySet()) {
      ShmLink offered = call.getKey();
      if (call.getValue().equals(awaitedCaller) && !offered.peerIsGone()) {
        waitingCalls.remove(offered);
        awaitedCaller = null;
        use(offered);
        return true;
      }
    }
    return false;
  }

  private void use(ShmLink chosen) {
    link = chosen;
    Attributes attributes = settings().attributes();
    if (responder == null && attributes.has(Attribute.RECEIVE_SEQUENCE)) {
      responder = new Responder(this, requester, chosen);
      chosen.open(attributes.get(Attribute.RECEIVE_SEQUENCE));
    }
  }

  private QueuePairLinker.Address ownAddress() {
    return new QueuePairLinker.Address(device.gid(), number());
  }

  @Override
  protected boolean progress() {
    exchange = NO_EXCHANGE;
    Responder responding = responder;
    boolean worked = responding != null && responding.progress();
    worked |= requester.progress();
    planTrimIfParked();
    return finishStep(worked);
  }

  /**
   * Makes progress with no wait for an answer. Otherwise each message that arrives restarts the
   * requester's wait, which hides a refusal.
   */
  private boolean progressAtOnce() {
    hurry();
    return progress();
  }

  @Override
  protected boolean poll(int wanted) {
    Responder responding = responder;
    if (responding == null) {
      return finishStep(requester.poll());
    }
    if (exchange == RECEIVED && responding.settleFirst()) {
      exchange = ANSWERED;
      pace.learn(missed, queues().sends().posted() + queues().receives().finished());
      return finishStep(requester.poll());
    }
    // A caller who has been waiting gets the first message at once, since the next slot's cache
    // line is cold. Its next poll reports the sends that the message has acknowledged, unless
    // the answer may need their slots.
    boolean eager =
        requester.hasRoomToSpare() && ((exchange == ANSWERED && pauseForReply()) || wasIdle());
    exchange = NO_EXCHANGE;
    long header = responding.glimpse();
    if (header == RingReader.EMPTY) {
      return finishStep(requester.poll());
    }
    if (eager && responding.takeFirst(header)) {
      exchange = RECEIVED;
      missed = wasIdle();
      return finishStep(true);
    }
    boolean worked = responding.progress(wanted);
    worked |= requester.poll();
    return finishStep(worked);
  }

  private boolean pauseForReply() {
    int spins = isPolledAlone() ? pace.spins() : 0;
    for (int i = 0; i < spins; i++) {
      Thread.onSpinWait();
    }
    return spins > 0;
  }

  private boolean finishStep(boolean worked) {
    if (worked) {
      noteWork();
    } else if (hasTurnedIdle() && link != null) {
      link.confirmAnnouncement();
    }
    return worked;
  }

  /**
   * Checks can be rarer on a reliable connection, whose peer rings when it is kept waiting: see
   * {@link StallWaker}.
   */
  @Override
  protected long longestCheckNanos() {
    return reliable ? 1 << 24 : super.longestCheckNanos();
  }

  @Override
  protected void parked() {
    requester.blockWay();
    planTrim();
  }

  @Override
  protected void rested() {
    if (link != null && link.written() == writtenAtRest) {
      link.trim();
    }
    planTrimIfParked();
  }

  /** A queue pair whose users sleep between messages may write without ever being woken. */
  private void planTrimIfParked() {
    if (isParked()) {
      planTrim();
    }
  }

  private void planTrim() {
    if (link != null && link.isWorthTrimming() && startRest()) {
      writtenAtRest = link.written();
    }
  }

  @Override
  protected boolean sleep() {
    if (link != null) {
      link.sleep();
    }
    return !progressAtOnce();
  }

  @Override
  protected void wake() {
    if (link != null) {
      link.wake();
    }
  }

  @Override
  protected void hurry() {
    requester.hurry();
  }

  @Override
  public boolean startSend(int flags, Registration memory, long offset, int length) {
    return memory.isBorrowed()
        ? requester.startSend(flags, memory.segment(), offset, length)
        : requester.startSend(flags, memory.bareAddress() + offset, length);
  }

  @Override
  public Start startTransfer(
      int opcode, Registration memory, long offset, int length, long address, int key) {
    return !memory.isBorrowed()
            && requester.copyAtOnce(opcode, memory.bareAddress() + offset, length, address, key)
        ? Start.FINISHED
        : Start.DECLINED;
  }

  @Override
  public boolean copyTo(MemorySegment source, long offset, int length, long address, int key) {
    ShmLink open = link;
    return reliable
        && open != null
        && DirectPath.copyFrom(open.imports(), source, offset, length, address, key);
  }

  @Override
  public boolean startInline(int flags, byte[] data, int offset, int length) {
    return requester.startSend(flags, data, offset, length);
  }

  @Override
  public void sendsPosted() {
    requester.blockWay();
    expectPolls();
    requester.transmit();
    requester.clearWay();
    if (isParked()) {
      requester.checkUnprompted();
      planTrim();
    }
  }

  @Override
  public void receivesPosted() {
    Responder responding = responder;
    if (!reliable) {
      if (hadNoReceive() && responding != null) {
        responding.dropBacklog();
      }
    } else if (responding != null && responding.awaitsReceive()) {
      expectPolls();
      if (isParked()) {
        hurry();
        progress();
      } else {
        expectMoreWork();
      }
    }
  }

  @Override
  protected void reportFinished() {
    requester.reportFinished();
  }

  @Override
  protected void stop() {
    requester.stop();
    if (responder != null) {
      responder.stop();
    }
    if (link != null) {
      link.revokeExports();
      readThroughPastLinks += link.bytesServedDirectly(true);
      writtenThroughPastLinks += link.bytesServedDirectly(false);
      closeAfterStep(link);
    }
    responder = null;
    link = null;
    awaitedCaller = null;
  }

  @Override
  public long bytesServedToReads() {
    long direct = link == null ? 0 : link.bytesServedDirectly(true);
    return super.bytesServedToReads() + readThroughPastLinks + direct;
  }

  @Override
  public long bytesServedToWrites() {
    long direct = link == null ? 0 : link.bytesServedDirectly(false);
    return super.bytesServedToWrites() + writtenThroughPastLinks + direct;
  }

  @Override
  protected void release() {
    waitingCalls.keySet().forEach(ShmLink::close);
    waitingCalls.clear();
  }
}
