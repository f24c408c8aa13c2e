package io.verbs4j.channel;

import io.verbs4j.Rdma;
import io.verbs4j.channel.protocol.ChannelProtocol;
import io.verbs4j.link.connect.Acceptor;
import io.verbs4j.link.connect.Circuit;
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
 * connect succeeds without waiting for {@link #accept}. Peers that are refused are logged, and
 * never reach it. Thread-safe.
 */
public final class ChannelListener implements Channel {
  /** Its selector's, if it is in one. */
  final AtomicReference<@Nullable Runnable> onNews = new AtomicReference<>();

  private final Acceptor acceptor;
  private final ChannelOptions options;

  private ChannelListener(InetSocketAddress address, ChannelOptions options) throws IOException {
    this.options = options;
    acceptor = Acceptor.listen(address, ChannelProtocol.linkOptions(options), this::announce);
  }

  /** Listens with the default options. Port 0 picks a free port. */
  public static ChannelListener listen(InetSocketAddress address) throws IOException {
    return listen(address, ChannelOptions.DEFAULT);
  }

  /** Listens. The options also hold for the channels that it accepts. */
  public static ChannelListener listen(InetSocketAddress address, ChannelOptions options)
      throws IOException {
    return new ChannelListener(address, options);
  }

  /** Its address, with the port that was bound. */
  public InetSocketAddress address() {
    return acceptor.listener().address();
  }

  /** A line for each provider or device that it does not listen on, with the reason. */
  public List<String> unbound() {
    return acceptor.listener().unbound();
  }

  /**
   * Waits for the next channel.
   *
   * @param timeout may be {@link Rdma#FOREVER}
   * @throws SocketTimeoutException if none comes in time
   * @throws ClosedChannelException if the listener is, or gets, closed
   */
  public MessageChannel accept(Duration timeout) throws IOException {
    MessageChannel channel = take(ChannelOptions.notNegative("the timeout", timeout));
    if (channel == null) {
      throw new SocketTimeoutException("nobody connected within " + timeout.toMillis() + " ms");
    }
    return channel;
  }

  /**
   * The next channel, or null if none is ready. It never waits.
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

  private @Nullable MessageChannel take(Duration timeout) throws IOException {
    try {
      Circuit circuit = acceptor.take(timeout);
      return circuit == null ? null : new MessageChannel(circuit, options);
    } catch (InterruptedException e) {
      throw Driver.interrupted();
    }
  }

  private void announce() {
    Runnable selector = onNews.get();
    if (selector != null) {
      selector.run();
    }
  }
}
