package io.verbs4j.fabric;

import static io.verbs4j.fabric.Reduction.SUM;

import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * The operations of a {@link Group}, each of which returns at once and goes on in the background.
 * They run in call order with the group's blocking calls. Thread-safe.
 *
 * {@snippet :
 * CompletableFuture<Void> averaged = world.async().allreduce(gradients, gradients, AVERAGE);
 * computeNextLayer();
 * averaged.join();
 * }
 *
 * <p>For every method: the buffers, which must not be confined, belong to the group until the
 * future completes. The future completes when the blocking form would return, or fails with a
 * {@link CollectiveException}. Bad arguments and a closed group throw at the call, as {@link Group}
 * describes.
 *
 * <p>A thread in {@code get} or {@code join} drives the operation itself, which is quickest. An
 * interrupt or a timeout ends only that wait. Dependent stages run under no lock, on that thread or
 * on one of the endpoint's four, and may call the group or wait for other futures.
 *
 * <p>Cancelling a receive or a probe withdraws it, and so does completing its future, as {@code
 * orTimeout} does. Neither has any effect once the operation has found its message. No other
 * operation can be cancelled, and completing its future fails the group, as interrupting a blocking
 * call does.
 */
public final class AsyncGroup {
  private final Member member;
  private final PointToPoint messages;

  AsyncGroup(Member member, PointToPoint messages) {
    this.member = member;
    this.messages = messages;
  }

  /**
   * Starts {@link Group#send(Data, int, int)}. The message must not change until the future
   * completes; see the class comment.
   */
  public CompletableFuture<@Nullable Void> send(Data message, int destination, int tag) {
    return messages.startSend(message, destination, tag);
  }

  /**
   * Starts {@link Group#receive(Data, int, int)}. The buffer is the group's until the future
   * completes with the message's envelope; see the class comment.
   */
  public CompletableFuture<Envelope> receive(Data buffer, int source, int tag) {
    return messages.startReceive(buffer, source, tag);
  }

  /**
   * Starts {@link Group#sendReceive}. The buffers are the group's until the future completes; see
   * the class comment.
   */
  public CompletableFuture<Envelope> sendReceive(
      Data message, int destination, int sendTag, Data buffer, int source, int receiveTag) {
    return messages.startSendReceive(message, destination, sendTag, buffer, source, receiveTag);
  }

  /**
   * Starts {@link Group#probe}. The future completes with the envelope of a matching message, and
   * may be cancelled.
   */
  public CompletableFuture<Envelope> probe(int source, int tag) {
    return messages.startProbe(source, tag);
  }

  /**
   * Starts {@link Group#barrier}. The future completes once every member has entered the barrier.
   */
  public CompletableFuture<@Nullable Void> barrier() {
    return start(Collective.BARRIER, Data.NONE, Data.NONE, SUM, 0);
  }

  /**
   * Starts {@link Group#broadcast(Data, int)}. The buffers are the group's until the future
   * completes; see the class comment.
   */
  public CompletableFuture<@Nullable Void> broadcast(Data buffer, int root) {
    return start(Collective.BROADCAST, buffer, buffer, SUM, root);
  }

  /**
   * Starts {@link Group#allreduce(Data, Data, Operator)}. The buffers are the group's until the
   * future completes; see the class comment.
   */
  public CompletableFuture<@Nullable Void> allreduce(Data input, Data output, Operator operator) {
    return start(Collective.ALLREDUCE, input, output, operator, 0);
  }

  /**
   * Starts {@link Group#reduce(Data, Data, Operator, int)}. The buffers are the group's until the
   * future completes; see the class comment.
   */
  public CompletableFuture<@Nullable Void> reduce(
      Data input, Data output, Operator operator, int root) {
    return start(Collective.REDUCE, input, output, operator, root);
  }

  /**
   * Starts {@link Group#reduceScatter(Data, Data, Operator)}. The buffers are the group's until the
   * future completes; see the class comment.
   */
  public CompletableFuture<@Nullable Void> reduceScatter(
      Data input, Data output, Operator operator) {
    return start(Collective.REDUCE_SCATTER, input, output, operator, 0);
  }

  /**
   * Starts {@link Group#scan}. The buffers are the group's until the future completes; see the
   * class comment.
   */
  public CompletableFuture<@Nullable Void> scan(Data input, Data output, Operator operator) {
    return start(Collective.SCAN, input, output, operator, 0);
  }

  /**
   * Starts {@link Group#exclusiveScan}. The buffers are the group's until the future completes; see
   * the class comment.
   */
  public CompletableFuture<@Nullable Void> exclusiveScan(
      Data input, Data output, Operator operator) {
    return start(Collective.EXCLUSIVE_SCAN, input, output, operator, 0);
  }

  /**
   * Starts {@link Group#gather(Data, Data, int)}. The buffers are the group's until the future
   * completes; see the class comment.
   */
  public CompletableFuture<@Nullable Void> gather(Data input, Data output, int root) {
    return start(Collective.GATHER, input, output, SUM, root);
  }

  /**
   * Starts {@link Group#allgather(Data, Data)}. The buffers are the group's until the future
   * completes; see the class comment.
   */
  public CompletableFuture<@Nullable Void> allgather(Data input, Data output) {
    return start(Collective.ALLGATHER, input, output, SUM, 0);
  }

  /**
   * Starts {@link Group#scatter(Data, Data, int)}. The buffers are the group's until the future
   * completes; see the class comment.
   */
  public CompletableFuture<@Nullable Void> scatter(Data input, Data output, int root) {
    return start(Collective.SCATTER, input, output, SUM, root);
  }

  /**
   * Starts {@link Group#allToAll(Data, Data)}. The buffers are the group's until the future
   * completes; see the class comment.
   */
  public CompletableFuture<@Nullable Void> allToAll(Data input, Data output) {
    return start(Collective.ALL_TO_ALL, input, output, SUM, 0);
  }

  /**
   * Starts {@link Group#split}. The future completes with the new group, which the caller must
   * close.
   */
  public CompletableFuture<Group> split(int colour, int key) {
    return member.start(future -> new Split(member, colour, key, future::end).start());
  }

  /**
   * Starts {@link Group#run(Collective, Data, Data, Operator, int)}. The buffers are the group's
   * until the future completes; see the class comment.
   */
  public CompletableFuture<@Nullable Void> start(
      Collective collective, Data input, Data output, Operator operator, int root) {
    Call call = new Call(member);
    call.set(collective, input, output, operator, root);
    BufferChecks.checkShared(call.input());
    BufferChecks.checkShared(call.output());
    return member.start(future -> {
      call.then = failure -> future.end(null, failure);
      member.enqueue(call);
    });
  }
}
