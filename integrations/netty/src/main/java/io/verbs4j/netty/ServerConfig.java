package io.verbs4j.netty;

import static io.netty.channel.ChannelOption.SO_BACKLOG;
import static io.netty.channel.ChannelOption.SO_RCVBUF;
import static io.netty.channel.ChannelOption.SO_REUSEADDR;

import io.netty.buffer.ByteBufAllocator;
import io.netty.channel.ChannelOption;
import io.netty.channel.MessageSizeEstimator;
import io.netty.channel.RecvByteBufAllocator;
import io.netty.channel.ServerChannelRecvByteBufAllocator;
import io.netty.channel.WriteBufferWaterMark;
import io.netty.channel.socket.ServerSocketChannelConfig;
import io.verbs4j.channel.ChannelOptions;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The options of an {@link RdmaServerChannel}. Of TCP's, only the backlog has an effect. */
final class ServerConfig extends RdmaConfig implements ServerSocketChannelConfig {
  private static final Map<ChannelOption<?>, Object> DEFAULTS =
      Map.of(
          RdmaChannelOption.OPTIONS,
          ChannelOptions.DEFAULT,
          SO_BACKLOG,
          0,
          SO_RCVBUF,
          ChannelOptions.DEFAULT.windowBytes(),
          SO_REUSEADDR,
          false);

  private final RdmaServerChannel owner;

  ServerConfig(RdmaServerChannel channel) {
    super(channel, new ServerChannelRecvByteBufAllocator(), DEFAULTS);
    owner = channel;
  }

  ChannelOptions listenOptions() {
    int backlog = asked(SO_BACKLOG);
    return backlog > 0 && !hasFixedOptions()
        ? options().withBacklog(Math.min(backlog, 1 << 20))
        : options();
  }

  @Override
  @Nullable Object inEffect(ChannelOption<?> option) {
    if (option.equals(RdmaChannelOption.OPTIONS)) {
      return listenOptions();
    }
    if (option.equals(SO_BACKLOG)) {
      return listenOptions().backlog();
    }
    return option.equals(SO_RCVBUF) ? options().windowBytes() : null;
  }

  @Override
  protected void autoReadCleared() {
    owner.cancelRead();
  }

  @Override
  public int getBacklog() {
    return valueOf(SO_BACKLOG);
  }

  @Override
  public ServerConfig setBacklog(int value) {
    setOption(SO_BACKLOG, value);
    return this;
  }

  @Override
  public int getReceiveBufferSize() {
    return valueOf(SO_RCVBUF);
  }

  @Override
  public ServerConfig setReceiveBufferSize(int value) {
    setOption(SO_RCVBUF, value);
    return this;
  }

  @Override
  public boolean isReuseAddress() {
    return valueOf(SO_REUSEADDR);
  }

  @Override
  public ServerConfig setReuseAddress(boolean value) {
    setOption(SO_REUSEADDR, value);
    return this;
  }

  @Override
  public ServerConfig setPerformancePreferences(int connectionTime, int latency, int bandwidth) {
    return this;
  }

  @Override
  public ServerConfig setConnectTimeoutMillis(int value) {
    super.setConnectTimeoutMillis(value);
    return this;
  }

  @Override
  @Deprecated
  public ServerConfig setMaxMessagesPerRead(int value) {
    super.setMaxMessagesPerRead(value);
    return this;
  }

  @Override
  public ServerConfig setWriteSpinCount(int value) {
    super.setWriteSpinCount(value);
    return this;
  }

  @Override
  public ServerConfig setAllocator(ByteBufAllocator value) {
    super.setAllocator(value);
    return this;
  }

  @Override
  public ServerConfig setRecvByteBufAllocator(RecvByteBufAllocator value) {
    super.setRecvByteBufAllocator(value);
    return this;
  }

  @Override
  public ServerConfig setAutoRead(boolean value) {
    super.setAutoRead(value);
    return this;
  }

  @Override
  public ServerConfig setMessageSizeEstimator(MessageSizeEstimator value) {
    super.setMessageSizeEstimator(value);
    return this;
  }

  @Override
  public ServerConfig setWriteBufferWaterMark(WriteBufferWaterMark value) {
    super.setWriteBufferWaterMark(value);
    return this;
  }

  @Override
  public ServerConfig setWriteBufferHighWaterMark(int value) {
    super.setWriteBufferHighWaterMark(value);
    return this;
  }

  @Override
  public ServerConfig setWriteBufferLowWaterMark(int value) {
    super.setWriteBufferLowWaterMark(value);
    return this;
  }
}
