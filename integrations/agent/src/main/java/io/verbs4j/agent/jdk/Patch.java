package io.verbs4j.agent.jdk;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One change to a class of {@code sun.nio.ch}, which leads to the static method {@code hook}.
 *
 * @param method the method to change, or null for all
 * @param call the static method whose calls go to the hook; if null, the hook is called first thing
 *     with the method's arguments, and a result other than {@link Jdk#GO_ON} is the method's
 * @param places how many such methods or calls there are in the JDK that this was written for
 */
record Patch(String type, @Nullable String method, @Nullable String call, int places, String hook) {
  static final List<Patch> KNOWN =
      List.of(
          new Patch("NioSocketImpl", null, "Net.listen", 1, "listen"),
          new Patch("NioSocketImpl", null, "Net.accept", 4, "accept"),
          new Patch("NioSocketImpl", null, "Net.connect", 1, "connect"),
          new Patch("NioSocketImpl", "tryRead", null, 1, "readArray"),
          new Patch("NioSocketImpl", "tryWrite", null, 1, "writeArray"),
          new Patch("NioSocketImpl", null, "Net.available", 1, "available"),
          new Patch("NioSocketImpl", null, "Net.sendOOB", 1, "sendUrgent"),
          new Patch("NioSocketImpl", null, "Net.shutdown", 3, "shutdown"),
          new Patch("NioSocketImpl", null, "Net.poll", 1, "poll"),
          new Patch("NioSocketImpl", null, "Poller.poll", 1, "park"),
          new Patch("ServerSocketChannelImpl", "netBind", "Net.listen", 1, "listen"),
          new Patch("ServerSocketChannelImpl", null, "Net.accept", 1, "accept"),
          new Patch("SocketChannelImpl", null, "Net.connect", 2, "connectChannel"),
          new Patch("SocketChannelImpl", null, "Net.available", 1, "available"),
          new Patch("SocketChannelImpl", null, "Net.sendOOB", 1, "sendUrgent"),
          new Patch("SocketChannelImpl", null, "Net.shutdown", 4, "shutdown"),
          new Patch("SelChImpl", null, "Net.poll", 1, "poll"),
          new Patch("SelChImpl", null, "Poller.poll", 1, "park"),
          new Patch("Net", "setSocketOption", null, 1, "beforeSetOption"),
          new Patch("SocketDispatcher", null, "SocketDispatcher.read0", 1, "read"),
          new Patch("SocketDispatcher", null, "SocketDispatcher.readv0", 1, "readVector"),
          new Patch("SocketDispatcher", null, "SocketDispatcher.write0", 1, "write"),
          new Patch("SocketDispatcher", null, "SocketDispatcher.writev0", 1, "writeVector"),
          new Patch("NativeDispatcher", "preClose", null, 1, "beforePreClose"),
          new Patch("UnixDispatcher", null, "UnixDispatcher.close0", 1, "close"),
          new Patch("FileDispatcherImpl", null, "FileDispatcherImpl.transferTo0", 1, "transfer"),
          new Patch("EPollSelectorImpl", null, "EPoll.ctl", 5, "epollControl"),
          new Patch("EPollSelectorImpl", null, "EPoll.wait", 5, "epollWait"),
          new Patch("EPollSelectorImpl", null, "Poller.pollSelector", 2, "parkSelector"),
          new Patch(
              "EPollSelectorImpl", null, "FileDispatcherImpl.closeIntFD", 2, "closeSelector"));
}
