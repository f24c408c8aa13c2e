package io.verbs4j.netty;

import io.netty.channel.AbstractChannel;
import io.netty.channel.Channel;
import io.netty.channel.ChannelMetadata;
import io.netty.channel.ChannelPromise;
import io.netty.channel.EventLoop;
import io.netty.channel.IoEventLoop;
import io.netty.channel.IoOps;
import io.netty.channel.IoRegistration;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.nio.channels.UnresolvedAddressException;
import java.nio.channels.UnsupportedAddressTypeException;
import org.jspecify.annotations.Nullable;

/**
 * The base of the stream and server channels: registers with an event loop, and tracks whether a
 * read is wanted.
 */
abstract class AbstractRdmaChannel extends AbstractChannel {
  private static final ChannelMetadata METADATA = new ChannelMetadata(false, 16);

  volatile boolean open = true;
  private @Nullable IoRegistration registration;
  private volatile boolean readRequested;

  AbstractRdmaChannel(@Nullable Channel parent) {
    super(parent);
  }

  /** Asks the event loop to call this channel's handle in its next pass. */
  final void askForTurn() {
    submit(RdmaIoHandle.Turn.INSTANCE);
  }

  final void submit(IoOps ops) {
    if (registration != null) {
      registration.submit(ops);
    }
  }

  final boolean wantsRead() {
    return readRequested;
  }

  /**
   * Call before passing a read to the pipeline: the next read then needs auto-read or a new
   * request.
   */
  final void consumeReadRequest() {
    if (!config().isAutoRead()) {
      readRequested = false;
    }
  }

  final void cancelRead() {
    if (isRegistered() && !eventLoop().inEventLoop()) {
      eventLoop().execute(this::consumeReadRequest);
    } else {
      consumeReadRequest();
    }
  }

  /** Whether a read would find something. */
  abstract boolean hasInput();

  /** Called once the channel is registered with an event loop. */
  abstract void onRegistered();

  /** Called when the channel is deregistered from its event loop. */
  void onDeregistered() {}

  @Override
  protected final boolean isCompatible(EventLoop loop) {
    return loop instanceof IoEventLoop io && io.isCompatible(RdmaIoHandle.class);
  }

  @Override
  @SuppressWarnings("FutureReturnValueIgnored")
  protected final void doRegister(ChannelPromise promise) {
    var registering = ((IoEventLoop) eventLoop()).register((RdmaIoHandle) unsafe());
    registering.addListener(done -> {
      if (done.isSuccess()) {
        registration = registering.getNow();
        onRegistered();
        promise.setSuccess();
      } else {
        promise.setFailure(done.cause());
      }
    });
  }

  @Override
  protected final void doDeregister() {
    if (registration != null) {
      onDeregistered();
      registration.cancel();
      registration = null;
    }
  }

  @Override
  protected final void doBeginRead() {
    if (!readRequested) {
      readRequested = true;
    }
    if (hasInput()) {
      askForTurn();
    }
  }

  @Override
  public ChannelMetadata metadata() {
    return METADATA;
  }

  @Override
  public boolean isOpen() {
    return open;
  }

  @Override
  public InetSocketAddress localAddress() {
    return (InetSocketAddress) super.localAddress();
  }

  @Override
  public InetSocketAddress remoteAddress() {
    return (InetSocketAddress) super.remoteAddress();
  }

  static InetSocketAddress resolved(SocketAddress address) {
    if (!(address instanceof InetSocketAddress inet)) {
      throw new UnsupportedAddressTypeException();
    }
    if (inet.isUnresolved()) {
      throw new UnresolvedAddressException();
    }
    return inet;
  }
}
