package io.verbs4j.netty;

import io.netty.channel.Channel;
import io.netty.channel.ChannelFactory;
import io.netty.channel.IoHandlerFactory;
import io.netty.channel.ServerChannel;
import io.netty.channel.socket.DatagramChannel;
import io.vertx.core.transport.Transport;
import org.jspecify.annotations.Nullable;

/**
 * Runs Vert.x 5 over RDMA: pass it to {@code Vertx.builder().withTransport}. All stream connections
 * of that instance then use RDMA, and datagrams stay on UDP. The program supplies Vert.x itself.
 * Thread-safe.
 */
@SuppressWarnings("exports") // Only programs that have Vert.x use this class.
public final class RdmaVertxTransport implements Transport {
  private static final class Channels implements io.vertx.core.spi.transport.Transport {
    @Override
    public IoHandlerFactory ioHandlerFactory() {
      return RdmaIoHandler.newFactory();
    }

    @Override
    public ChannelFactory<? extends Channel> channelFactory(boolean domainSocket) {
      refuse(domainSocket);
      return RdmaChannel::new;
    }

    @Override
    public ChannelFactory<? extends ServerChannel> serverChannelFactory(boolean domainSocket) {
      refuse(domainSocket);
      return RdmaServerChannel::new;
    }

    @Override
    @SuppressWarnings("deprecation") // as Vert.x declares it
    public DatagramChannel datagramChannel(io.netty.channel.socket.InternetProtocolFamily family) {
      return NIO.implementation().datagramChannel(family);
    }

    @Override
    public ChannelFactory<? extends DatagramChannel> datagramChannelFactory() {
      return NIO.implementation().datagramChannelFactory();
    }

    private static void refuse(boolean domainSocket) {
      if (domainSocket) {
        throw new IllegalArgumentException("the RDMA transport has no Unix domain sockets");
      }
    }
  }

  /** A transport whose event loops are those of {@link RdmaIoHandler#newFactory()}. */
  public RdmaVertxTransport() {}

  @Override
  public String name() {
    return "rdma";
  }

  /** Always true, so that Vert.x never falls back to TCP unnoticed. */
  @Override
  public boolean available() {
    return true;
  }

  @Override
  public @Nullable Throwable unavailabilityCause() {
    return null;
  }

  @Override
  public io.vertx.core.spi.transport.Transport implementation() {
    return new Channels();
  }
}
