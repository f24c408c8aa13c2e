package io.verbs4j.via;

import io.verbs4j.support.Threads;
import java.util.ArrayDeque;
import java.util.Objects;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Runs a NIC handle's notify and error handlers, one at a time and in order, on a thread that does
 * nothing else and holds no lock meanwhile. Its methods need the NIC handle's lock.
 */
final class Dispatcher {
  /** One call of one handler. They are reused, so that a notification allocates nothing. */
  static final class Call {
    private @Nullable Object handler;
    private @Nullable Object context;
    private @Nullable ViHandle vi;
    private @Nullable CqHandle cq;
    private @Nullable Descriptor descriptor;
    private @Nullable ErrorDescriptor error;
    private boolean isReceive;
  }

  // A peer can cause errors faster than a handler takes them.
  private static final int MOST_WAITING_ERRORS = 4096;
  private static final Vip.ErrorHandler LOGGING =
      (context, error) ->
          Log.LOGGER.log(System.Logger.Level.WARNING, error.errorCode() + ": " + error.detail());

  private final NicHandle nic;
  private final ArrayDeque<Call> due = new ArrayDeque<>();
  private final ArrayDeque<Call> spare = new ArrayDeque<>();
  private Vip.ErrorHandler errorHandler = LOGGING;
  private @Nullable Object errorContext;
  private @Nullable Thread thread;
  private int waitingErrors;
  private boolean stopped;

  Dispatcher(NicHandle nic) {
    this.nic = nic;
  }

  void onError(@Nullable Object context, Vip.@Nullable ErrorHandler handler) {
    errorContext = context;
    errorHandler = handler == null ? LOGGING : handler;
  }

  Call prepare(@Nullable Object context, Object handler) {
    Call call = spare.isEmpty() ? new Call() : spare.pop();
    call.context = context;
    call.handler = handler;
    return call;
  }

  void descriptorDone(Call call, ViHandle vi, Descriptor descriptor) {
    call.vi = vi;
    call.descriptor = descriptor;
    schedule(call);
  }

  void entryAdded(Call call, CqHandle cq, DescriptorQueue queue) {
    call.cq = cq;
    call.vi = queue.vi;
    call.isReceive = queue.receives;
    schedule(call);
  }

  void raise(ErrorDescriptor error) {
    // CONN_LOST is never dropped: a connection is lost only once, so their number is bounded.
    if (waitingErrors < MOST_WAITING_ERRORS
        || error.errorCode() == ErrorDescriptor.Code.CONN_LOST) {
      waitingErrors++;
      Call call = prepare(errorContext, errorHandler);
      call.error = error;
      schedule(call);
    }
  }

  /** Stops the dispatcher: no further handler starts, and the thread ends. */
  void cancel() {
    stopped = true;
    LockSupport.unpark(thread);
  }

  private void schedule(Call call) {
    due.add(call);
    if (thread == null && !stopped) {
      BooleanSupplier serve = this::serve;
      Thread made =
          Threads.daemon(
              "verbs4j-via-handlers",
              () -> Threads.repeat(Log.LOGGER, "cannot run a handler", serve));
      made.start();
      thread = made;
    }
    LockSupport.unpark(thread);
  }

  private boolean serve() {
    Call call = null;
    while (true) {
      boolean cancelled;
      try (var _ = nic.hold()) {
        if (call != null) {
          recycle(call);
        }
        if (stopped) {
          return false;
        }
        call = due.poll();
        cancelled = call != null && call.cq != null && !call.cq.isOpen();
      }
      // An interrupt that one handler left behind is not meant for the next, nor for the park.
      Thread.interrupted();
      if (call == null) {
        LockSupport.park(this);
      } else if (!cancelled) {
        run(call);
      }
    }
  }

  private void run(Call call) {
    try {
      Object handler = Objects.requireNonNull(call.handler);
      if (call.error != null) {
        ((Vip.ErrorHandler) handler).onError(call.context, call.error);
        return;
      }
      ViHandle vi = Objects.requireNonNull(call.vi);
      if (call.descriptor != null) {
        ((Vip.DescriptorHandler) handler).onDone(call.context, nic, vi, call.descriptor);
      } else {
        ((Vip.CqHandler) handler).onEntry(call.context, nic, vi, call.isReceive);
      }
    } catch (Throwable thrown) {
      try {
        Log.LOGGER.log(System.Logger.Level.WARNING, "a handler threw", thrown);
      } catch (Throwable _) {
        // The heap is full, and the call must still be counted as over.
      }
    }
  }

  private void recycle(Call call) {
    if (call.error != null) {
      waitingErrors--;
    }
    call.handler = null;
    call.context = null;
    call.vi = null;
    call.cq = null;
    call.descriptor = null;
    call.error = null;
    spare.push(call);
  }
}
