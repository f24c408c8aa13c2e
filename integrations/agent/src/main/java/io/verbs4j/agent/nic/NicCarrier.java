package io.verbs4j.agent.nic;

import io.verbs4j.Rdma;
import io.verbs4j.agent.sockets.Carrier;
import io.verbs4j.agent.sockets.Connection;
import io.verbs4j.agent.sockets.Lane;
import io.verbs4j.agent.sockets.Reason;
import io.verbs4j.channel.ChannelSelector;
import io.verbs4j.channel.MessageChannel;
import io.verbs4j.linux.Bell;
import io.verbs4j.support.Threads;
import io.verbs4j.support.Workers;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * A carrier on a channel, which the program's threads read and write themselves. When one of them
 * is about to sleep, an agent thread watches the channel for it and rings a bell within this
 * process.
 */
public final class NicCarrier implements Carrier {
  private static final int CLOSING_THREADS = 8;
  private static final long PAUSE_NANOS = 50_000;
  private static final Workers CLOSERS =
      new Workers(Reason.LOG, "verbs4j-agent-close", CLOSING_THREADS);
  private static final AtomicInteger CLOSING = new AtomicInteger();

  private static @Nullable ChannelSelector shared;

  private final MessageChannel channel;
  private final StartOffsets offsets;
  private final ChannelSelector selector;
  private final List<Bell> bells;
  private final NicInput input;
  private final NicOutput output;
  private final AtomicBoolean ended = new AtomicBoolean();
  private volatile boolean enabled;
  private boolean closed;

  private NicCarrier(
      MessageChannel channel, StartOffsets offsets, ChannelSelector selector, List<Bell> bells) {
    this.offsets = offsets;
    this.channel = channel;
    this.selector = selector;
    this.bells = bells;
    input = new NicInput(this, channel, bells.get(0));
    output = new NicOutput(this, channel, bells.get(1));
  }

  /** Gives a connection a carrier, which owns the channel unless this throws. */
  static NicCarrier install(Connection connection, MessageChannel channel, StartOffsets offsets)
      throws IOException {
    ChannelSelector selector = selector();
    List<Bell> bells = Bell.pair();
    try {
      NicCarrier carrier = new NicCarrier(channel, offsets, selector, bells);
      connection.install(carrier);
      return carrier;
    } catch (Throwable e) {
      bells.forEach(Bell::close);
      throw e;
    }
  }

  /** Closes a channel in the background, since that waits for the peer's device. */
  static void closeLater(MessageChannel channel) {
    CLOSING.incrementAndGet();
    try {
      CLOSERS.execute(() -> deliverAndClose(channel));
    } catch (OutOfMemoryError _) {
      deliverAndClose(channel);
    }
  }

  private static void deliverAndClose(MessageChannel channel) {
    try {
      channel.close();
    } catch (IOException e) {
      // As on TCP, the loss is reported to the peer, not to this program.
      Reason.LOG.log(System.Logger.Level.DEBUG, "the peer may lack the last bytes", e);
    } finally {
      CLOSING.decrementAndGet();
    }
  }

  /** Waits until the channels that are being closed have delivered, each for its linger time. */
  public static void awaitClosing() {
    while (CLOSING.get() > 0) {
      LockSupport.parkNanos(PAUSE_NANOS);
    }
  }

  /** Lets the client's output move. The server's waits until the client says that it is ready. */
  void enable() {
    enabled = true;
  }

  void whenReadable() {
    whileOpen(() ->
        selector.onReadable(
            channel,
            () -> {
              whileOpen(() -> selector.onReadable(channel, null));
              ring(1);
            }));
  }

  void whenWritable(BooleanSupplier wantsBell) {
    whileOpen(() ->
        selector.onWritable(
            channel,
            () -> {
              if (wantsBell.getAsBoolean()) {
                ring(0);
              }
            }));
  }

  @Override
  public String path() {
    return "nic";
  }

  @Override
  public Lane input() {
    return input;
  }

  @Override
  public Lane output() {
    return output;
  }

  @Override
  public long inputStart() {
    return offsets.start();
  }

  @Override
  public boolean announce(long tcpBytes) {
    if (!enabled && !offsets.isPeerReady()) {
      return false;
    }
    output.mayBeRead = true;
    return offsets.announce(tcpBytes);
  }

  @Override
  public void beforeExit() {
    output.stop();
    stopReading();
  }

  @Override
  public void stopReading() {
    if (!ended.getAndSet(true)) {
      input.stop();
      closeLater(channel);
    }
  }

  @Override
  public synchronized void close() {
    closed = true;
    bells.forEach(Bell::close);
  }

  private synchronized void ring(int from) {
    if (!closed) {
      bells.get(from).ring();
    }
  }

  private void whileOpen(Runnable change) {
    try {
      change.run();
    } catch (IllegalStateException e) {
      // The channel is closed. Its lanes were stopped first, so no thread waits for a bell.
      if (!ended.get()) {
        throw e;
      }
    }
  }

  private static synchronized ChannelSelector selector() {
    if (shared == null) {
      // No spinning: the program's thread has spun already.
      ChannelSelector made = ChannelSelector.open(Duration.ZERO);
      Threads.daemon(
              "verbs4j-agent-bells",
              () -> Threads.repeat(Reason.LOG, "cannot watch a channel", () -> select(made)))
          .start();
      shared = made;
    }
    return shared;
  }

  private static boolean select(ChannelSelector selector) {
    try {
      selector.select(Rdma.FOREVER);
      return true;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
