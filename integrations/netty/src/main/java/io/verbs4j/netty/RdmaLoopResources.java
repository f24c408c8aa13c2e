package io.verbs4j.netty;

import io.netty.channel.Channel;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.socket.DatagramChannel;
import io.netty.channel.socket.ServerSocketChannel;
import io.netty.channel.socket.SocketChannel;
import io.netty.channel.socket.nio.NioDatagramChannel;
import reactor.netty.resources.LoopResources;

/**
 * Runs Reactor Netty 1.3 over RDMA: pass it to {@code runOn} of a server or a client. Datagrams,
 * such as a resolver's, stay on UDP. The program supplies Reactor Netty itself. Thread-safe.
 */
@SuppressWarnings("exports") // Only programs that have Reactor Netty use this class.
public final class RdmaLoopResources implements LoopResources {
  private final EventLoopGroup group;

  /**
   * Uses a group that was made with {@link RdmaIoHandler#newFactory()}. The group stays the
   * caller's to shut down, so disposing of these resources does nothing.
   */
  public RdmaLoopResources(EventLoopGroup group) {
    this.group = group;
  }

  @Override
  public EventLoopGroup onServer(boolean preferNative) {
    return group;
  }

  @Override
  public <C extends Channel> C onChannel(Class<C> type, EventLoopGroup loop) {
    if (type == SocketChannel.class) {
      return type.cast(new RdmaChannel());
    } else if (type == ServerSocketChannel.class) {
      return type.cast(new RdmaServerChannel());
    } else if (type == DatagramChannel.class) {
      return type.cast(new NioDatagramChannel());
    }
    throw new IllegalArgumentException("the RDMA transport has no " + type.getSimpleName());
  }
}
