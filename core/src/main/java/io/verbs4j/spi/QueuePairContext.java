package io.verbs4j.spi;

import io.verbs4j.QueuePairState;
import io.verbs4j.QueuePairType;
import io.verbs4j.RdmaException;
import org.jspecify.annotations.Nullable;

/**
 * What core offers to the driver of a queue pair. Core keeps the work queues and the state; the
 * driver runs the requests. Methods that read or change either need the queue lock.
 */
public interface QueuePairContext {
  /** The completion opcode of a receive that took a send. */
  int RECEIVE = 128;

  /** The completion opcode of a receive that a write with immediate used up. */
  int RECEIVE_WRITE = 129;

  /** Receive flag: a datagram's first 40 bytes hold its network header. */
  int GLOBAL_HEADER = 1;

  /** Receive flag: the message carried immediate data. */
  int WITH_IMMEDIATE = 2;

  /** Receive flag: the sender asked to wake the receiver. */
  int SOLICITED = 4;

  /** Receive flag: the message invalidated a key, which is passed as the immediate. */
  int WITH_INVALIDATE = 8;

  /** Its type. */
  QueuePairType type();

  /** The driver of its send completion queue. */
  CompletionDriver sendCompletions();

  /** The driver of its receive completion queue; perhaps the same. */
  CompletionDriver receiveCompletions();

  /** The driver of its shared receive queue, if it has one. */
  @Nullable SharedQueueDriver sharedQueue();

  /** The queue lock, for a driver's own threads. */
  QueueLock lock();

  /** Its state. */
  QueuePairState state();

  /** The posted sends that have not finished. */
  WorkQueue sends();

  /**
   * The posted receives that have not finished. With a shared queue, it has room for the one
   * receive that is {@linkplain WorkQueue#moveTo moved} here while a message arrives.
   */
  WorkQueue receives();

  /**
   * Asks that up to this many of the oldest unsignalled sends do not count against the depth, once
   * the driver {@linkplain QueuePairDriver#hasCopied has copied} them. It is for a driver that
   * learns late that such sends have finished, and is called while the driver is being made.
   *
   * @return whether core agrees, in which case {@link #sends} may hold that many more
   */
  boolean addSpareSends(int count);

  /** Finishes the oldest send successfully, with a completion if it is signalled. */
  void completeSend();

  /**
   * Finishes this many of the oldest sends successfully.
   *
   * @param mayStop whether it may stop, after at least one, when the poll under way has enough
   */
  void completeSends(int count, boolean mayStop);

  /** Finishes this many of the oldest receives, each as it was {@link WorkQueue#setReceived}. */
  void completeReceives(int count);

  /** Says whether the driver needs {@link QueuePairDriver#receivesPosted}, as it does at first. */
  void wantReceiveDoorbell(boolean wanted);

  /** Finishes the oldest receive successfully, as {@link #RECEIVE} or {@link #RECEIVE_WRITE}. */
  void completeReceive(int opcode, int length, int flags, int immediate);

  /** Finishes the oldest send in error. Follow it with {@link #fail} or {@link #failSends}. */
  void failSend(int statusCode, int vendorError);

  /** Finishes the oldest receive in error. Follow it with {@link #fail}. */
  void failReceive(int statusCode, int vendorError);

  /** Enters the error state and flushes both queues. The driver must have stopped using them. */
  void fail(RdmaException cause);

  /** Enters the send-queue-error state and flushes the sends. */
  void failSends(RdmaException cause);

  /** Adds one to a counter. */
  void count(DriverCounter counter);

  /** Raises an event that names the queue pair. Needs no lock. */
  void raise(int eventCode);
}
