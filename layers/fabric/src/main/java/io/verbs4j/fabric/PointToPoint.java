package io.verbs4j.fabric;

import static io.verbs4j.fabric.Group.ANY_SOURCE;
import static io.verbs4j.fabric.Group.ANY_TAG;
import static io.verbs4j.fabric.Group.NO_RANK;

import io.verbs4j.fabric.link.Hub;
import io.verbs4j.fabric.tagged.FastPath;
import io.verbs4j.fabric.tagged.Mailbox;
import io.verbs4j.fabric.tagged.Request;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Checks a member's calls for tagged messages, starts them, and waits or makes their futures. */
final class PointToPoint {
  /**
   * The two requests of a {@code sendReceive}. {@link #getAsBoolean} tells whether both have ended.
   */
  private final class Exchange implements BooleanSupplier, Consumer<Request> {
    final Request send;
    final Request receive;
    @Nullable OperationFuture<Envelope> future;
    private int unfinished = 2;

    Exchange(Data message, int destination, int sendTag, Data buffer, int source, int receiveTag) {
      receive = newReceive(buffer, source, receiveTag).onEnd(this);
      boolean inPlace =
          destination != NO_RANK && BufferChecks.overlap(message.segment(), buffer.segment());
      send = newSend(inPlace ? copy(message) : message, destination, sendTag).onEnd(this);
    }

    void start() {
      startReceive(receive);
      startSend(send);
    }

    @Override
    public boolean getAsBoolean() {
      return unfinished == 0;
    }

    @Override
    public void accept(Request ended) {
      CollectiveException why = ended.failure();
      // Fail the group: the peer may have refused this rank's message too, and then neither send
      // would ever end.
      if (why != null && why.reason() == CollectiveException.Reason.DOES_NOT_FIT) {
        member.failSoon(
            new CollectiveException(
                CollectiveException.Reason.MISMATCH,
                "in a sendReceive of rank "
                    + member.rank()
                    + " of the group, "
                    + why.getMessage()));
      }
      if (--unfinished == 0 && future != null) {
        future.end(receive.envelope(), failure());
      }
    }

    @Nullable CollectiveException failure() {
      CollectiveException why = receive.failure() == null ? send.failure() : receive.failure();
      return why != null && why.reason() == CollectiveException.Reason.DOES_NOT_FIT
          ? member.pendingFailure()
          : why;
    }
  }

  private final Member member;
  private final Mailbox mailbox;
  private final Hub hub;

  PointToPoint(Member member) {
    this.member = member;
    mailbox = member.mailbox;
    hub = member.hub();
  }

  void send(Data message, int destination, int tag)
      throws CollectiveException, InterruptedException {
    checkSend(message, destination, tag);
    try (var _ = hub.hold()) {
      member.checkReady();
      FastPath way = fastPath(destination);
      if (way == null || !way.trySend(message, tag)) {
        Request send = newSend(message, destination, tag);
        startSend(send);
        member.await(send);
        CollectiveException.throwAny(send.failure());
      }
    }
  }

  Envelope receive(Data buffer, int source, int tag)
      throws CollectiveException, InterruptedException {
    checkReceive(buffer, source, tag);
    try (var _ = hub.hold()) {
      member.checkReady();
      FastPath way = fastPath(source);
      Envelope taken = way == null ? null : way.tryReceive(buffer, tag);
      return taken != null ? taken : awaitMessage(buffer, source, tag);
    }
  }

  Envelope sendReceive(
      Data message, int destination, int sendTag, Data buffer, int source, int receiveTag)
      throws CollectiveException, InterruptedException {
    checkSend(message, destination, sendTag);
    checkReceive(buffer, source, receiveTag);
    try (var _ = hub.hold()) {
      member.checkReady();
      FastPath out = fastPath(destination);
      boolean sent = out != null && out.trySend(message, sendTag);
      FastPath in = sent || destination == NO_RANK ? fastPath(source) : null;
      Envelope taken = in == null ? null : in.tryReceive(buffer, receiveTag);
      if (taken != null) {
        return taken;
      }
      return awaitBoth(
          new Exchange(message, sent ? NO_RANK : destination, sendTag, buffer, source, receiveTag));
    }
  }

  Envelope probe(int source, int tag) throws CollectiveException, InterruptedException {
    Request probe = newProbe(source, tag);
    try (var _ = hub.hold()) {
      member.checkReady();
      startProbe(probe, true);
      member.await(probe);
      CollectiveException.throwAny(probe.failure());
    }
    return probe.envelope();
  }

  Optional<Envelope> tryProbe(int source, int tag) throws CollectiveException {
    Request probe = newProbe(source, tag);
    try (var _ = hub.hold()) {
      member.checkReady();
      mailbox.poll(source);
      hub.poll();
      startProbe(probe, false);
      CollectiveException.throwAny(probe.failure());
    }
    return probe.getAsBoolean() ? Optional.of(probe.envelope()) : Optional.empty();
  }

  CompletableFuture<@Nullable Void> startSend(Data message, int destination, int tag) {
    checkSend(message, destination, tag);
    BufferChecks.checkShared(message.segment());
    return member.start(future ->
        startSend(
            newSend(message, destination, tag).onEnd(send -> future.end(null, send.failure()))));
  }

  CompletableFuture<Envelope> startReceive(Data buffer, int source, int tag) {
    checkReceive(buffer, source, tag);
    Request receive = newReceive(buffer, source, tag);
    BufferChecks.checkShared(buffer.segment());
    return member.start(future -> startReceive(reportTo(future, receive)));
  }

  CompletableFuture<Envelope> startProbe(int source, int tag) {
    Request probe = newProbe(source, tag);
    return member.start(future -> startProbe(reportTo(future, probe), true));
  }

  CompletableFuture<Envelope> startSendReceive(
      Data message, int destination, int sendTag, Data buffer, int source, int receiveTag) {
    checkSend(message, destination, sendTag);
    checkReceive(buffer, source, receiveTag);
    Exchange exchange = new Exchange(message, destination, sendTag, buffer, source, receiveTag);
    BufferChecks.checkShared(message.segment());
    BufferChecks.checkShared(buffer.segment());
    return member.start(future -> {
      exchange.future = future;
      exchange.start();
    });
  }

  private Request reportTo(OperationFuture<Envelope> future, Request request) {
    future.withdrawal = () -> mailbox.withdraw(request);
    return request.onEnd(ended -> future.end(ended.envelope(), ended.failure()));
  }

  private @Nullable FastPath fastPath(int rank) {
    return member.admitsFastPath() ? mailbox.fastPath(rank) : null;
  }

  private Envelope awaitMessage(Data buffer, int source, int tag)
      throws CollectiveException, InterruptedException {
    Request receive = newReceive(buffer, source, tag);
    startReceive(receive);
    member.await(receive);
    CollectiveException.throwAny(receive.failure());
    return receive.envelope();
  }

  private Envelope awaitBoth(Exchange exchange) throws CollectiveException, InterruptedException {
    exchange.start();
    member.await(exchange);
    CollectiveException.throwAny(exchange.failure());
    return exchange.receive.envelope();
  }

  private void startSend(Request send) {
    if (member.admits(send, true)) {
      mailbox.send(send);
    }
  }

  private void startReceive(Request receive) {
    if (member.admits(receive, true)) {
      mailbox.receive(receive);
    }
  }

  private void startProbe(Request probe, boolean waits) {
    if (member.admits(probe, waits)) {
      mailbox.probe(probe, waits);
    }
  }

  private void checkSend(Data message, int destination, int tag) {
    if (tag < 0) {
      throw new IllegalArgumentException(
          "a message's tag is at least 0, and cannot be " + (tag == ANY_TAG ? "ANY_TAG" : tag));
    }
    checkRank(destination);
    BufferChecks.checkUnsliced("message", message);
    BufferChecks.checkUsable("message", message.segment(), false);
  }

  /** Copies a confined message to this rank itself, since another thread may receive it. */
  private Request newSend(Data message, int destination, int tag) {
    boolean copied = destination == member.rank() && BufferChecks.isConfined(message.segment());
    return new Request(
        (copied ? copy(message) : message).segment(), message.type(), destination, tag);
  }

  private Request newProbe(int source, int tag) {
    checkReceive(Data.NONE, source, tag);
    return newReceive(Data.NONE, source, tag);
  }

  private static Request newReceive(Data buffer, int source, int tag) {
    return new Request(buffer.segment(), buffer.type(), source, tag);
  }

  private void checkReceive(Data buffer, int source, int tag) {
    if (tag < 0 && tag != ANY_TAG) {
      throw new IllegalArgumentException("a tag is at least 0, or ANY_TAG, and cannot be " + tag);
    }
    if (source != ANY_SOURCE) {
      checkRank(source);
    }
    BufferChecks.checkUnsliced("buffer", buffer);
    BufferChecks.checkUsable("buffer", buffer.segment(), true);
  }

  private void checkRank(int rank) {
    if (rank != NO_RANK && (rank < 0 || rank >= member.size())) {
      throw new IllegalArgumentException(
          "a group of %s has no rank %s"
              .formatted(member.size(), rank == ANY_SOURCE ? "ANY_SOURCE to send to" : rank));
    }
  }

  private static Data copy(Data message) {
    MemorySegment memory = message.segment();
    return Data.of(Arena.ofAuto().allocate(memory.byteSize()).copyFrom(memory), message.type());
  }
}
