package io.verbs4j.netty;

import static io.netty.channel.ChannelOption.ALLOW_HALF_CLOSURE;
import static io.netty.channel.ChannelOption.IP_TOS;
import static io.netty.channel.ChannelOption.SO_KEEPALIVE;
import static io.netty.channel.ChannelOption.SO_LINGER;
import static io.netty.channel.ChannelOption.SO_RCVBUF;
import static io.netty.channel.ChannelOption.SO_REUSEADDR;
import static io.netty.channel.ChannelOption.SO_SNDBUF;
import static io.netty.channel.ChannelOption.TCP_NODELAY;

import io.netty.buffer.ByteBufAllocator;
import io.netty.channel.AdaptiveRecvByteBufAllocator;
import io.netty.channel.ChannelOption;
import io.netty.channel.MessageSizeEstimator;
import io.netty.channel.RecvByteBufAllocator;
import io.netty.channel.WriteBufferWaterMark;
import io.netty.channel.socket.SocketChannelConfig;
import io.verbs4j.Rdma;
import io.verbs4j.channel.ChannelOptions;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** The options of an {@link RdmaChannel}. Of TCP's, only half-closure and linger have an effect. */
final class StreamConfig extends RdmaConfig implements SocketChannelConfig {
  private static final Map<ChannelOption<?>, Object> DEFAULTS =
      Map.of(
          RdmaChannelOption.OPTIONS,
          ChannelOptions.DEFAULT,
          ALLOW_HALF_CLOSURE,
          false,
          IP_TOS,
          0,
          SO_KEEPALIVE,
          true,
          SO_LINGER,
          -1,
          SO_RCVBUF,
          ChannelOptions.DEFAULT.windowBytes(),
          SO_REUSEADDR,
          false,
          SO_SNDBUF,
          ChannelOptions.DEFAULT.windowBytes(),
          TCP_NODELAY,
          true);

  private final RdmaChannel owner;
  private volatile boolean connectTimeoutSet;

  StreamConfig(RdmaChannel channel) {
    super(channel, new AdaptiveRecvByteBufAllocator(), DEFAULTS);
    owner = channel;
  }

  /** The options to connect with. {@code source} is the bound address, or null. */
  ChannelOptions dialOptions(@Nullable InetSocketAddress source) {
    int millis = getConnectTimeoutMillis();
    ChannelOptions options =
        options().withConnectTimeout(millis > 0 ? Duration.ofMillis(millis) : Rdma.FOREVER);
    return source == null || source.getAddress().isAnyLocalAddress()
        ? options
        : options.withDevices(options.devices().withSource(source.getAddress()));
  }

  Duration linger() {
    int seconds = getSoLinger();
    return seconds >= 0 ? Duration.ofSeconds(seconds) : asked(RdmaChannelOption.OPTIONS).linger();
  }

  @Override
  @Nullable Object inEffect(ChannelOption<?> option) {
    if (option.equals(RdmaChannelOption.OPTIONS)) {
      return hasFixedOptions() ? options().withLinger(linger()) : null;
    }
    if (option.equals(SO_RCVBUF) || option.equals(SO_SNDBUF)) {
      return options().windowBytes();
    }
    if (option.equals(SO_KEEPALIVE)) {
      return !options().keepalive().isZero();
    }
    return option.equals(TCP_NODELAY) || option.equals(IP_TOS) ? DEFAULTS.get(option) : null;
  }

  /**
   * Defaults to the connect timeout of the RDMA options, since Netty's 30 s are less than a silent
   * peer is allowed.
   */
  @Override
  public int getConnectTimeoutMillis() {
    if (connectTimeoutSet) {
      return super.getConnectTimeoutMillis();
    }
    long millis = TimeUnit.MILLISECONDS.convert(options().connectTimeout());
    return millis > Integer.MAX_VALUE ? 0 : (int) Math.max(1, millis);
  }

  @Override
  protected void autoReadCleared() {
    owner.cancelRead();
  }

  @Override
  public boolean isAllowHalfClosure() {
    return valueOf(ALLOW_HALF_CLOSURE);
  }

  @Override
  public StreamConfig setAllowHalfClosure(boolean value) {
    setOption(ALLOW_HALF_CLOSURE, value);
    return this;
  }

  @Override
  public boolean isTcpNoDelay() {
    return valueOf(TCP_NODELAY);
  }

  @Override
  public StreamConfig setTcpNoDelay(boolean value) {
    setOption(TCP_NODELAY, value);
    return this;
  }

  @Override
  public int getSoLinger() {
    return valueOf(SO_LINGER);
  }

  @Override
  public StreamConfig setSoLinger(int value) {
    setOption(SO_LINGER, value);
    return this;
  }

  @Override
  public int getSendBufferSize() {
    return valueOf(SO_SNDBUF);
  }

  @Override
  public StreamConfig setSendBufferSize(int value) {
    setOption(SO_SNDBUF, value);
    return this;
  }

  @Override
  public int getReceiveBufferSize() {
    return valueOf(SO_RCVBUF);
  }

  @Override
  public StreamConfig setReceiveBufferSize(int value) {
    setOption(SO_RCVBUF, value);
    return this;
  }

  @Override
  public boolean isKeepAlive() {
    return valueOf(SO_KEEPALIVE);
  }

  @Override
  public StreamConfig setKeepAlive(boolean value) {
    setOption(SO_KEEPALIVE, value);
    return this;
  }

  @Override
  public int getTrafficClass() {
    return valueOf(IP_TOS);
  }

  @Override
  public StreamConfig setTrafficClass(int value) {
    setOption(IP_TOS, value);
    return this;
  }

  @Override
  public boolean isReuseAddress() {
    return valueOf(SO_REUSEADDR);
  }

  @Override
  public StreamConfig setReuseAddress(boolean value) {
    setOption(SO_REUSEADDR, value);
    return this;
  }

  @Override
  public StreamConfig setPerformancePreferences(int connectionTime, int latency, int bandwidth) {
    return this;
  }

  @Override
  public StreamConfig setConnectTimeoutMillis(int value) {
    super.setConnectTimeoutMillis(value);
    connectTimeoutSet = true;
    return this;
  }

  @Override
  @Deprecated
  public StreamConfig setMaxMessagesPerRead(int value) {
    super.setMaxMessagesPerRead(value);
    return this;
  }

  @Override
  public StreamConfig setWriteSpinCount(int value) {
    super.setWriteSpinCount(value);
    return this;
  }

  @Override
  public StreamConfig setAllocator(ByteBufAllocator value) {
    super.setAllocator(value);
    return this;
  }

  @Override
  public StreamConfig setRecvByteBufAllocator(RecvByteBufAllocator value) {
    super.setRecvByteBufAllocator(value);
    return this;
  }

  @Override
  public StreamConfig setAutoRead(boolean value) {
    super.setAutoRead(value);
    return this;
  }

  @Override
  public StreamConfig setMessageSizeEstimator(MessageSizeEstimator value) {
    super.setMessageSizeEstimator(value);
    return this;
  }

  @Override
  public StreamConfig setWriteBufferWaterMark(WriteBufferWaterMark value) {
    super.setWriteBufferWaterMark(value);
    return this;
  }

  @Override
  public StreamConfig setAutoClose(boolean value) {
    super.setAutoClose(value);
    return this;
  }
}
