package io.verbs4j.netty;

import io.netty.channel.IoHandle;
import io.netty.channel.IoHandler;
import io.netty.channel.IoHandlerContext;
import io.netty.channel.IoHandlerFactory;
import io.netty.channel.IoOps;
import io.netty.channel.IoRegistration;
import io.netty.channel.nio.NioIoHandle;
import io.netty.util.concurrent.ThreadAwareExecutor;
import io.verbs4j.CompletionQueue;
import io.verbs4j.Rdma;
import io.verbs4j.WaitSet;
import io.verbs4j.channel.ChannelOptions;
import io.verbs4j.netty.RdmaIoHandle.Tick;
import io.verbs4j.netty.RdmaIoHandle.Turn;
import io.verbs4j.netty.RdmaIoHandle.Watch;
import io.verbs4j.support.Logs;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Makes an event loop drive RDMA channels. The loop polls their devices itself, and sleeps when
 * they have been idle for a while. It also takes NIO channels, such as those of a DNS resolver.
 *
 * <pre>{@code
 * EventLoopGroup group = new MultiThreadIoEventLoopGroup(RdmaIoHandler.newFactory());
 * }</pre>
 */
public final class RdmaIoHandler implements IoHandler {
  static final System.Logger LOG = Logs.named("io.verbs4j.netty");

  // The first releases of Netty 4.2 do not scale their loops.
  private static final boolean NETTY_SCALES =
      Stream.of(IoHandlerContext.class.getMethods())
          .anyMatch(method -> method.getName().equals("reportActiveIoTime"));

  // Ticks this close together share one search of the channels.
  private static final long TICK_SLACK_NANOS = 5_000_000;

  private final class Registration implements IoRegistration {
    final RdmaIoHandle handle;
    private final AtomicBoolean valid = new AtomicBoolean(true);
    private @Nullable CompletionQueue watched;
    private boolean queued;
    private @Nullable Registration nextDue;
    private @Nullable Throwable failure;
    private boolean ticks;
    private @Nullable Registration nextTicking;
    private long tickAt;
    private boolean tickDue;

    Registration(RdmaIoHandle handle) {
      this.handle = handle;
    }

    @Override
    @SuppressWarnings({"NullAway", "TypeParameterUnusedInFormals"}) // as Netty declares it
    public <T> T attachment() {
      return null;
    }

    @Override
    public long submit(IoOps ops) {
      if (ops instanceof Watch watch) {
        watch(watch.queue());
      } else if (ops instanceof Tick) {
        planTick(System.nanoTime());
      } else if (!queued) {
        queued = true;
        if (lastDue == null) {
          firstDue = this;
        } else {
          lastDue.nextDue = this;
        }
        lastDue = this;
      }
      return 0;
    }

    @Override
    public boolean isValid() {
      return valid.get();
    }

    @Override
    public boolean cancel() {
      if (!valid.getAndSet(false)) {
        return false;
      }
      watch(null);
      registrations.remove(this);

      return true;
    }

    void fire() {
      if (!isValid()) {
        return;
      }
      if (failure != null) {
        handle.fail(failure);
        failure = null;
        return;
      }
      startClock();
      try {
        if (tickDue) {
          tickDue = false;
          long now = System.nanoTime();
          handle.tick(now);
          planTick(now);
        }
        handle.handle(this, Turn.INSTANCE);
      } catch (Throwable e) {
        // The loop's other channels must go on. This channel is told in the next pass, since
        // telling it may need memory.
        failure = e;
        submit(Turn.INSTANCE);
      }
    }

    private void planTick(long now) {
      long nanos = handle.tickNanos();
      if (nanos > 0) {
        tickAt = now + nanos;
        awaitTick();
      }
    }

    private void awaitTick() {
      long latest = tickAt + TICK_SLACK_NANOS;
      if (firstTicking == null || latest - nextTicksAt < 0) {
        nextTicksAt = latest;
      }
      if (!ticks) {
        ticks = true;
        nextTicking = firstTicking;
        firstTicking = this;
      }
    }

    private void watch(@Nullable CompletionQueue queue) {
      if (watched != null) {
        waits.remove(watched);
      }
      watched = queue;
      if (queue != null) {
        waits.add(queue, this);
      }
    }
  }

  private final ThreadAwareExecutor executor;
  private final WaitSet waits;
  private final WaitSet.Handler dispatch =
      (member, attachment) -> ((Registration) Objects.requireNonNull(attachment)).fire();
  private final Set<Registration> registrations = new HashSet<>();

  // Linked by hand, since asking for a turn or a tick must work on a full heap.
  private @Nullable Registration firstDue;
  private @Nullable Registration lastDue;
  private @Nullable NioChannels sockets;
  private @Nullable Registration firstTicking;
  private long nextTicksAt;
  private boolean timed;
  private boolean timing;
  private long workingSince;

  private RdmaIoHandler(ThreadAwareExecutor executor, Duration spin) {
    this.executor = executor;
    waits = Rdma.newWaitSet(spin);
  }

  /**
   * A factory for event loops that poll for the default {@link ChannelOptions#spin} before they
   * sleep. Any thread may use it, for any number of groups.
   */
  public static IoHandlerFactory newFactory() {
    return newFactory(ChannelOptions.DEFAULT.spin());
  }

  /**
   * A factory for event loops that poll for {@code spin} before they sleep: zero to sleep at once,
   * and {@link Rdma#FOREVER} to keep a core busy each.
   *
   * @throws IllegalArgumentException if the time is negative
   */
  public static IoHandlerFactory newFactory(Duration spin) {
    Duration checked = ChannelOptions.DEFAULT.withSpin(spin).spin();
    return new IoHandlerFactory() {
      @Override
      public IoHandler newHandler(ThreadAwareExecutor executor) {
        return new RdmaIoHandler(executor, checked);
      }

      @Override
      public boolean isChangingThreadSupported() {
        return true;
      }
    };
  }

  @Override
  public int run(IoHandlerContext context) {
    try {
      timed = NETTY_SCALES && context.shouldReportActiveIoTime();
      int handled = pass(context);
      if (timing) {
        timing = false;
        context.reportActiveIoTime(System.nanoTime() - workingSince);
      }
      return handled;
    } catch (OutOfMemoryError e) {
      // Netty would end the loop. Nothing is lost by going on, since waiting is level-triggered.
      return 0;
    }
  }

  private int pass(IoHandlerContext context) {
    if (firstTicking != null && System.nanoTime() - nextTicksAt >= 0) {
      findTicks(System.nanoTime());
    }
    int handled = 0;
    Registration next = firstDue;
    firstDue = null;
    lastDue = null;
    for (; next != null; handled++) {
      Registration due = next;
      next = due.nextDue;
      due.nextDue = null;
      due.queued = false;
      try {
        due.fire();
      } catch (OutOfMemoryError e) {
        due.submit(Turn.INSTANCE);
      }
    }
    handled += waits.poll(dispatch);
    if (sockets != null && sockets.isDue()) {
      startClock();
      return handled + sockets.poll();
    }
    return handled > 0 ? handled : idle(context);
  }

  private void findTicks(long now) {
    Registration next = firstTicking;
    firstTicking = null;
    while (next != null) {
      Registration each = next;
      next = each.nextTicking;
      each.nextTicking = null;
      each.ticks = false;
      if (each.isValid() && now - each.tickAt >= 0) {
        each.tickDue = true;
        each.submit(Turn.INSTANCE);
      } else if (each.isValid()) {
        each.awaitTick();
      }
    }
  }

  /**
   * Starts timing this pass for Netty's auto-scaling. Only the time from the first event on counts
   * as work, and empty polls do not.
   */
  private void startClock() {
    if (timed && !timing) {
      timing = true;
      workingSince = System.nanoTime();
    }
  }

  @Override
  public IoRegistration register(IoHandle handle) {
    if (handle instanceof NioIoHandle) {
      sockets = sockets != null ? sockets : new NioChannels(executor, waits::wakeup);
      return sockets.register(handle);
    }
    if (!(handle instanceof RdmaIoHandle ours)) {
      throw new IllegalArgumentException(
          handle + " belongs neither to the RDMA transport nor to NIO");
    }
    Registration registration = new Registration(ours);
    registrations.add(registration);
    // Our handles need no IoHandle.registered, which the first releases of Netty 4.2 lack.
    return registration;
  }

  @Override
  public void wakeup() {
    if (!executor.isExecutorThread(Thread.currentThread())) {

      waits.wakeup();
    }
  }

  @Override
  public boolean isCompatible(Class<? extends IoHandle> type) {
    return RdmaIoHandle.class.isAssignableFrom(type) || NioIoHandle.class.isAssignableFrom(type);
  }

  @Override
  public void prepareToDestroy() {
    if (sockets != null) {
      sockets.closeAll();
    }
    List<Registration> all = List.copyOf(registrations);
    all.forEach(registration -> registration.handle.close());
    all.forEach(registration -> registration.handle.awaitClosed());
  }

  @Override
  public void destroy() {
    try {
      // Netty skips prepareToDestroy when an error has ended the loop.
      prepareToDestroy();
    } finally {
      waits.close();
      if (sockets != null) {
        sockets.destroy();
      }
    }
  }

  private int idle(IoHandlerContext context) {
    if (!context.canBlock()) {
      return 0;
    }
    try {
      long now = System.nanoTime();
      long nanos = context.delayNanos(now);
      return waits.await(
          dispatch,
          Duration.ofNanos(firstTicking != null ? Math.clamp(nextTicksAt - now, 0, nanos) : nanos));
    } catch (InterruptedException e) {
      // As with Netty's own transports, an event loop is stopped by shutting it down.
      return 0;
    }
  }
}
