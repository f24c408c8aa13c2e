package io.verbs4j.netty;

import io.netty.channel.ChannelOutboundBuffer;
import io.netty.channel.ChannelPromise;
import io.netty.channel.IoEvent;
import io.netty.channel.IoRegistration;
import io.netty.channel.RecvByteBufAllocator;
import io.netty.channel.socket.ServerSocketChannel;
import io.netty.channel.socket.ServerSocketChannelConfig;
import io.verbs4j.RdmaException;
import io.verbs4j.channel.ChannelOptions;
import io.verbs4j.channel.protocol.ChannelProtocol;
import io.verbs4j.link.connect.Acceptor;
import io.verbs4j.link.connect.VerbsLink;
import java.io.IOException;
import java.net.SocketAddress;
import java.nio.channels.AlreadyBoundException;
import java.nio.channels.ClosedChannelException;
import java.time.Duration;
import java.util.concurrent.RejectedExecutionException;
import org.jspecify.annotations.Nullable;

/**
 * Listens on one port of every device that its {@link RdmaChannelOption#OPTIONS} allow, and accepts
 * {@link RdmaChannel}s. Handshakes run outside the event loop. As with any Netty channel, any
 * thread may call it.
 */
public final class RdmaServerChannel extends AbstractRdmaChannel implements ServerSocketChannel {
  private final ServerConfig config = new ServerConfig(this);
  private volatile @Nullable Acceptor acceptor;

  /** Creates a channel that is not yet bound. A {@code ServerBootstrap} calls this. */
  public RdmaServerChannel() {
    super(null);
  }

  @Override
  public ServerSocketChannelConfig config() {
    return config;
  }

  @Override
  public boolean isActive() {
    return open && acceptor != null;
  }

  @Override
  boolean hasInput() {
    Acceptor bound = acceptor;
    return bound != null && bound.hasNews();
  }

  @Override
  void onRegistered() {
    askForTurn();
  }

  @Override
  protected AbstractUnsafe newUnsafe() {
    return new Accepting();
  }

  @Override
  protected @Nullable SocketAddress localAddress0() {
    Acceptor bound = acceptor;
    return bound == null ? null : bound.listener().address();
  }

  @Override
  protected @Nullable SocketAddress remoteAddress0() {
    return null;
  }

  @Override
  protected void doBind(SocketAddress address) throws IOException {
    if (acceptor != null) {
      throw new AlreadyBoundException();
    }
    ChannelOptions options = config.listenOptions();
    try {
      acceptor =
          Acceptor.listen(resolved(address), ChannelProtocol.linkOptions(options), this::announce);
      config.fixOptions(options);
    } catch (RdmaException e) {
      throw SocketFailures.translate(e);
    }
  }

  @Override
  protected void doDisconnect() {
    throw new UnsupportedOperationException("a server channel has no peer");
  }

  @Override
  protected void doWrite(ChannelOutboundBuffer messages) {
    throw new UnsupportedOperationException("a server channel carries no data");
  }

  @Override
  protected Object filterOutboundMessage(Object message) {
    throw new UnsupportedOperationException("a server channel carries no data");
  }

  @Override
  protected void doClose() {
    open = false;
    Acceptor bound = acceptor;
    if (bound != null) {
      bound.close();
    }
  }

  private RdmaChannel childOf(VerbsLink verbsLink) {
    try {
      return new RdmaChannel(this, verbsLink, config.options());
    } catch (RuntimeException | Error e) {
      verbsLink.destroy();
      throw e;
    }
  }

  private void announce() {
    try {
      eventLoop().execute(this::askForTurn);
    } catch (RejectedExecutionException expected) {
      // The loop has shut down, which has closed this channel.
    }
  }

  @SuppressWarnings("try")
  private final class Accepting extends AbstractUnsafe implements RdmaIoHandle {
    @Override
    public void connect(SocketAddress remote, SocketAddress local, ChannelPromise promise) {
      safeSetFailure(promise, new UnsupportedOperationException("a server channel cannot connect"));
    }

    @Override
    public void close() {
      close(voidPromise());
    }

    /** As on TCP, one connection that could not be accepted does not stop the listening. */
    @Override
    public void fail(Throwable cause) {
      pipeline().fireExceptionCaught(cause);
      askForTurn();
    }

    @Override
    @SuppressWarnings("deprecation") // Netty's own transports use this handle
    public void handle(IoRegistration registration, IoEvent event) {
      Acceptor bound = acceptor;
      if (bound == null || !open || !wantsRead() || !hasInput()) {
        return;
      }
      RecvByteBufAllocator.Handle reads = recvBufAllocHandle();
      reads.reset(config);
      try {
        VerbsLink verbsLink;
        while (open && (verbsLink = bound.take(Duration.ZERO)) != null) {
          reads.incMessagesRead(1);
          consumeReadRequest();
          pipeline().fireChannelRead(childOf(verbsLink));
          if (!reads.continueReading()) {
            break;
          }
        }
      } catch (ClosedChannelException | InterruptedException e) {
        pipeline().fireExceptionCaught(e);
        close();
      }
      reads.readComplete();
      pipeline().fireChannelReadComplete();
      if (wantsRead() && hasInput()) {
        askForTurn();
      }
    }
  }
}
