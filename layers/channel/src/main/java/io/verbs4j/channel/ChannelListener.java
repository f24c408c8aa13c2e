package io.verbs4j.channel;

import io.verbs4j.Rdma;
import io.verbs4j.channel.protocol.ChannelProtocol;
import io.verbs4j.link.connect.Acceptor;
import io.verbs4j.link.connect.VerbsLink;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.SocketTimeoutException;
import java.nio.channels.Channel;
import java.nio.channels.ClosedChannelException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * Accepts channels on one port of every device that its options allow. As with TCP, a peer's
 * connect succeeds without waiting for {@link #accept}. Refused peers are logged, and {@code
 * accept} never returns them. Thread-safe.
 */
public final class ChannelListener implements Channel {
  /** Wakes the selector that this listener is in; null while it is in none. */
  private final AtomicReference<@Nullable Runnable> wakeSelector = new AtomicReference<>();

  private final Acceptor acceptor;
  private final ChannelOptions options;

  private ChannelListener(InetSocketAddress address, ChannelOptions options) throws IOException {
    this.options = options;
    acceptor = Acceptor.listen(address, ChannelProtocol.linkOptions(options), this::announce);
  }

  /**
   * Listens with the default options. Port 0 picks a free port. The caller must close the listener.
   *
   * @throws IOException if the address is in use or no device can listen on it
   */
  public static ChannelListener listen(InetSocketAddress address) throws IOException {
    return listen(address, ChannelOptions.DEFAULT);
  }

  /**
   * Listens on an address; port 0 picks a free port. The options also hold for the accepted
   * channels. The caller must close the listener.
   *
   * @throws IOException if the address is in use or no device can listen on it
   */
  public static ChannelListener listen(InetSocketAddress address, ChannelOptions options)
      throws IOException {
    return new ChannelListener(address, options);
  }

  /** The listening address, with the port that was bound. */
  public InetSocketAddress address() {
    return acceptor.listener().address();
  }

  /** One line for each provider or device that could not listen, with the reason. */
  public List<String> unbound() {
    return acceptor.listener().unbound();
  }

  /**
   * Waits for the next channel, which the caller must close.
   *
   * @param timeout may be {@link Rdma#FOREVER}
   * @throws SocketTimeoutException if no peer connects in time
   * @throws ClosedChannelException if the listener is, or gets, closed
   * @throws java.io.InterruptedIOException if the thread is interrupted; the interrupt stays set
   */
  public MessageChannel accept(Duration timeout) throws IOException {
    MessageChannel channel = take(ChannelOptions.notNegative("the timeout", timeout));
    if (channel == null) {
      throw new SocketTimeoutException("nobody connected within " + timeout.toMillis() + " ms");
    }
    return channel;
  }

  /**
   * Returns the next channel, which the caller must close, or null if none is ready. Never waits.
   *
   * @throws ClosedChannelException if the listener is closed
   */
  public @Nullable MessageChannel tryAccept() throws IOException {
    return take(Duration.ZERO);
  }

  @Override
  public boolean isOpen() {
    return acceptor.isOpen();
  }

  /** Stops listening. Channels that have been accepted live on; the others are disconnected. */
  @Override
  public void close() {
    acceptor.close();
    announce();
  }

  @Override
  public String toString() {
    return "channel " + acceptor.listener();
  }

  boolean hasNews() {
    return acceptor.hasNews();
  }

  /** Sets the task that wakes a selector; false if the listener is in another selector. */
  boolean trySetSelector(Runnable wake) {
    return wakeSelector.compareAndSet(null, wake);
  }

  void clearSelector() {
    wakeSelector.set(null);
  }

  private @Nullable MessageChannel take(Duration timeout) throws IOException {
    try {
      VerbsLink verbsLink = acceptor.take(timeout);
      return verbsLink == null ? null : new MessageChannel(verbsLink, options);
    } catch (InterruptedException e) {
      throw Driver.interrupted();
    }
  }

  private void announce() {
    Runnable selector = wakeSelector.get();
    if (selector != null) {
      selector.run();
    }
  }
}
