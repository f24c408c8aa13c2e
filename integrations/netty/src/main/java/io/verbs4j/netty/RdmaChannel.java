package io.verbs4j.netty;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelOutboundBuffer;
import io.netty.channel.ChannelPromise;
import io.netty.channel.ConnectTimeoutException;
import io.netty.channel.FileRegion;
import io.netty.channel.IoEvent;
import io.netty.channel.IoRegistration;
import io.netty.channel.socket.ChannelInputShutdownEvent;
import io.netty.channel.socket.ChannelInputShutdownReadComplete;
import io.netty.channel.socket.ServerSocketChannel;
import io.netty.channel.socket.SocketChannel;
import io.netty.channel.socket.SocketChannelConfig;
import io.verbs4j.DeviceInfo;
import io.verbs4j.channel.ChannelOptions;
import io.verbs4j.channel.protocol.ChannelProtocol;
import io.verbs4j.link.Link;
import io.verbs4j.link.connect.Dial;
import io.verbs4j.link.connect.VerbsLink;
import io.verbs4j.netty.RdmaIoHandle.Watch;
import java.io.IOException;
import java.net.BindException;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.nio.channels.AlreadyBoundException;
import java.nio.channels.AlreadyConnectedException;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.ConnectionPendingException;
import java.nio.channels.NotYetConnectedException;
import java.util.Objects;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;

/**
 * A byte stream over RDMA that stands in for a TCP socket channel. Its peer is another {@code
 * RdmaChannel}, or a {@link io.verbs4j.channel.MessageChannel}.
 *
 * <p>A write succeeds once its bytes have been copied and posted, and the channel then releases the
 * message. Buffers that it reads are the pipeline's to release. {@code close} succeeds once the
 * peer's device has them, and fails if the peer is lost first. If the peer closes without them, the
 * pipeline gets an exception. A peer that dies raises an exception, never an end of input.
 *
 * <p>As with any Netty channel, any thread may call it, and the work runs on its event loop.
 */
@SuppressWarnings("FutureReturnValueIgnored")
public final class RdmaChannel extends AbstractRdmaChannel implements SocketChannel {
  private static final int MOST_GRACE_MILLIS = 1000;

  private final StreamConfig config = new StreamConfig(this);
  // Set for as long as the event loop may use the link.
  private @Nullable Transfers transfers;
  private @Nullable Closer closer;
  private @Nullable ClosedChannelException refusal;
  private @Nullable ExitDelivery atExit;
  private @Nullable Future<?> connectTimer;

  private @Nullable Dial dial;
  private ChannelOptions dialled = ChannelOptions.DEFAULT;
  private @Nullable ChannelPromise connecting;
  private volatile @Nullable InetSocketAddress local;
  private volatile @Nullable InetSocketAddress remote;
  private volatile @Nullable DeviceInfo device;
  private volatile boolean inputShutdown;
  private volatile boolean outputShutdown;

  /** Creates a channel that is not yet connected. A {@code Bootstrap} calls this. */
  public RdmaChannel() {
    super(null);
  }

  RdmaChannel(RdmaServerChannel parent, VerbsLink verbsLink, ChannelOptions options) {
    super(parent);
    config.setOption(RdmaChannelOption.OPTIONS, options);
    adopt(verbsLink, options);
  }

  /** The device that the channel runs on; null until it is connected. */
  public @Nullable DeviceInfo device() {
    return device;
  }

  @Override
  public ServerSocketChannel parent() {
    return (ServerSocketChannel) super.parent();
  }

  @Override
  public SocketChannelConfig config() {
    return config;
  }

  @Override
  public boolean isActive() {
    return open && device != null;
  }

  @Override
  public boolean isWritable() {
    return open && super.isWritable();
  }

  @Override
  public long bytesBeforeUnwritable() {
    return open ? super.bytesBeforeUnwritable() : 0;
  }

  @Override
  public boolean isInputShutdown() {
    return inputShutdown || !isActive();
  }

  @Override
  public boolean isOutputShutdown() {
    return outputShutdown || !isActive();
  }

  @Override
  public boolean isShutdown() {
    return isInputShutdown() && isOutputShutdown();
  }

  @Override
  public ChannelFuture shutdownInput() {
    return shutdownInput(newPromise());
  }

  @Override
  public ChannelFuture shutdownInput(ChannelPromise promise) {
    return shutDown(true, false, promise);
  }

  @Override
  public ChannelFuture shutdownOutput() {
    return shutdownOutput(newPromise());
  }

  @Override
  public ChannelFuture shutdownOutput(ChannelPromise promise) {
    return shutDown(false, true, promise);
  }

  @Override
  public ChannelFuture shutdown() {
    return shutdown(newPromise());
  }

  @Override
  public ChannelFuture shutdown(ChannelPromise promise) {
    return shutDown(true, true, promise);
  }

  @Override
  boolean hasInput() {
    return transfers != null && !inputShutdown && transfers.isReadable();
  }

  /** Tells the pipeline that the peer has finished sending, while this end may go on writing. */
  void halfClosed() {
    inputShutdown = true;
    pipeline().fireUserEventTriggered(ChannelInputShutdownEvent.INSTANCE);
    pipeline().fireUserEventTriggered(ChannelInputShutdownReadComplete.INSTANCE);
  }

  @Override
  void onRegistered() {
    if (transfers != null) {
      submit(new Watch(transfers.waitable()));
      askForTurn();
      Objects.requireNonNull(atExit).onRegistered();
      askForTick();
      // Cancelled last, so that the connect timeout still closes the channel if a step above
      // throws.
      setConnectTimer(null);
    }
  }

  @Override
  void onDeregistered() {
    setConnectTimer(null);
  }

  @Override
  protected AbstractUnsafe newUnsafe() {
    return new Streaming();
  }

  @Override
  protected @Nullable SocketAddress localAddress0() {
    return local;
  }

  @Override
  protected @Nullable SocketAddress remoteAddress0() {
    return remote;
  }

  @Override
  protected void doBind(SocketAddress address) throws BindException {
    if (local != null) {
      throw new AlreadyBoundException();
    }
    if (resolved(address).getPort() != 0) {
      throw new BindException("an RDMA channel can choose its source address, but not its port");
    }
    local = resolved(address);
  }

  @Override
  protected void doDisconnect() {
    doClose();
  }

  @Override
  protected void doShutdownOutput() {
    outputShutdown = true;
    if (transfers != null) {
      transfers.shutdownOutput();
    }
  }

  /** Destroys the link at once, delivering nothing, unless a {@link Closer} has taken it over. */
  @Override
  protected void doClose() {
    if (!open) {
      return;
    }
    Transfers last = transfers;
    detach();
    if (last != null) {
      last.destroy();
      Objects.requireNonNull(atExit).linkClosed();
    }
  }

  @Override
  protected Object filterOutboundMessage(Object message) throws ClosedChannelException {
    if (refusal != null) {
      throw refusal;
    }
    if (message instanceof ByteBuf || message instanceof FileRegion) {
      return message;
    }
    throw new UnsupportedOperationException(
        "cannot write a " + message.getClass().getName() + ", only a ByteBuf or a FileRegion");
  }

  @Override
  protected void doWrite(ChannelOutboundBuffer messages) throws IOException {
    Objects.requireNonNull(transfers).write(messages);
  }

  private void adopt(VerbsLink verbsLink, ChannelOptions options) {
    Link link = verbsLink.link();
    link.onNeedOfTicks(this::askForTick);
    atExit = new ExitDelivery(this, link);
    transfers = new Transfers(this, verbsLink);
    config.fixOptions(options.withWindowBytes(Math.max(8 << 10, link.windowBytes())));
    local = verbsLink.route().source();
    remote = verbsLink.route().destination();
    device = verbsLink.queuePair().device().info();
  }

  private void askForTick() {
    submit(RdmaIoHandle.Tick.INSTANCE);
  }

  private void setConnectTimer(@Nullable Future<?> next) {
    if (connectTimer != null) {
      connectTimer.cancel(false);
    }
    connectTimer = next;
  }

  /** Ends the event loop's use of the link. */
  void detach() {
    open = false;
    transfers = null;
    setConnectTimer(null);
    submit(new Watch(null));
    if (dial != null) {
      dial.cancel();
    }
    if (connecting != null && !connecting.isDone()) {
      connecting.tryFailure(new ClosedChannelException());
    }
  }

  private ChannelFuture shutDown(boolean input, boolean output, ChannelPromise promise) {
    if (!eventLoop().inEventLoop()) {
      eventLoop().execute(() -> shutDown(input, output, promise));
    } else if (!isActive()) {
      promise.tryFailure(open ? new NotYetConnectedException() : new ClosedChannelException());
    } else {
      if (input) {
        inputShutdown = true;
      }
      if (output && !(input && outputShutdown)) {
        ((AbstractUnsafe) unsafe()).shutdownOutput(promise);
      } else {
        promise.trySuccess();
      }
    }
    return promise;
  }

  @SuppressWarnings("try")
  private final class Streaming extends AbstractUnsafe
      implements RdmaIoHandle, ConnectCallback.Listener {
    private final Runnable flush = this::flush0;

    @Override
    public void connect(SocketAddress to, @Nullable SocketAddress from, ChannelPromise promise) {
      if (promise.isDone() || !ensureOpen(promise)) {
        return;
      }
      if (isActive() || connecting != null) {
        promise.tryFailure(
            isActive() ? new AlreadyConnectedException() : new ConnectionPendingException());
        return;
      }
      try {
        if (from != null) {
          doBind(from);
        }
        dialled = config.dialOptions(local);
        dial =
            new Dial(
                resolved(to),
                ChannelProtocol.linkOptions(dialled),
                new byte[0],
                new ConnectCallback(eventLoop(), this));
      } catch (BindException | RuntimeException e) {
        promise.tryFailure(e);
        close();
        return;
      }
      connecting = promise;
      int millis = config.getConnectTimeoutMillis();
      if (millis > 0) {
        // The dial's own timeout starts only when the pool has a thread for it, so time it here
        // too.
        setConnectTimer(eventLoop().schedule(() -> timeOut(to, millis), millis, MILLISECONDS));
      }
      promise.addListener(done -> {
        if (done.isCancelled()) {
          close();
        }
      });
    }

    @Override
    @SuppressWarnings("deprecation") // the only way to drop the address of the bind
    public void connected(VerbsLink verbsLink) {
      dial = null;
      if (!open) {
        verbsLink.destroy();
        return;
      }
      adopt(verbsLink, dialled);
      invalidateLocalAddress();
      onRegistered();
      boolean wanted = Objects.requireNonNull(connecting).trySuccess();
      pipeline().fireChannelActive();
      if (!wanted) {
        close();
      }
    }

    @Override
    public void failed(Throwable cause) {
      dial = null;
      giveUp(cause);
    }

    /** A dial that is under way times out at about the same time, and knows the cause. */
    private void timeOut(SocketAddress to, int millis) {
      String late = "connecting to " + to + " took more than " + millis + " ms";
      long grace = dial != null && dial.hasBegun() ? Math.min(millis, MOST_GRACE_MILLIS) : 0;
      setConnectTimer(
          eventLoop()
              .schedule(() -> giveUp(new ConnectTimeoutException(late)), grace, MILLISECONDS));
    }

    private void giveUp(Throwable cause) {
      Objects.requireNonNull(connecting).tryFailure(cause);
      close();
    }

    @Override
    public void fail(Throwable cause) {
      pipeline().fireExceptionCaught(cause);
      close();
    }

    @Override
    @SuppressWarnings("deprecation") // Netty's own transports use this handle
    public void handle(IoRegistration registration, IoEvent event) {
      if (transfers != null) {
        transfers.takeTurn(flush, recvBufAllocHandle());
      } else if (closer != null) {
        closer.advance();
      }
    }

    @Override
    public long tickNanos() {
      return transfers == null ? 0 : transfers.tickNanos();
    }

    @Override
    public void tick(long now) {
      if (transfers != null) {
        transfers.tick(now);
      }
    }

    @Override
    protected void flush0() {
      // Writes that are pending during a close are left to fail when it ends, with its cause.
      if (transfers == null ? closer == null : !transfers.isWriteBlocked()) {
        super.flush0();
      }
    }

    @Override
    public void close() {
      close(voidPromise());
    }

    @Override
    protected void close(ChannelPromise promise, Throwable cause, ClosedChannelException closed) {
      if (closer == null && transfers == null) {
        super.close(promise, cause, closed);
        return;
      }
      if (!promise.setUncancellable()) {
        return;
      }
      if (closer == null) {
        closer =
            new Closer(
                RdmaChannel.this,
                Objects.requireNonNull(transfers).verbsLink(),
                Objects.requireNonNull(atExit),
                promise,
                () -> super.close(voidPromise(), cause, closed));
        refusal = closed;
        closer.advance();
      } else if (!promise.isVoid()) {
        closer.follow(promise);
      }
    }

    @Override
    public void awaitClosed() {
      if (closer != null) {
        closer.await();
      }
      if (dial != null) {
        dial.join();
      }
    }
  }
}
