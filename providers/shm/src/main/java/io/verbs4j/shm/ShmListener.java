package io.verbs4j.shm;

import io.verbs4j.PortSpace;
import io.verbs4j.RdmaException;
import io.verbs4j.linux.ErrnoException;
import io.verbs4j.linux.MemoryFile;
import io.verbs4j.soft.Routing;
import io.verbs4j.soft.linux.LinuxDevice;
import io.verbs4j.spi.ListenerDriver;
import io.verbs4j.spi.ListenerSink;
import java.net.InetSocketAddress;
import org.jspecify.annotations.Nullable;

/** Holds an address and port, and turns the peers that come to it into connection requests. */
final class ShmListener implements ListenerDriver {
  private final ShmDevice device;
  private final PortSpace space;
  private final ListenerSink sink;
  private final InetSocketAddress address;
  private final Acceptor acceptor;

  private ShmListener(
      ShmDevice device, InetSocketAddress address, PortSpace space, ListenerSink sink)
      throws ErrnoException {
    this.device = device;
    this.address = address;
    this.space = space;
    this.sink = sink;
    acceptor =
        new Acceptor(
            device,
            Names.LISTENERS.of(space, address.getAddress(), address.getPort()),
            this::request);
  }

  static ListenerDriver listen(
      ShmDevice device, InetSocketAddress wanted, PortSpace space, ListenerSink sink)
      throws RdmaException {
    Routing.checkLocal(wanted.getAddress());
    return LinuxDevice.listen(
        Names.LISTENERS, space, wanted, address -> new ShmListener(device, address, space, sink));
  }

  private void request(PeerSocket socket, Message request, @Nullable MemoryFile file)
      throws ErrnoException {
    if (request.type() != Message.Type.REQUEST || (file == null) != space.isDatagram()) {
      socket.close();
      return;
    }
    InetSocketAddress peer = request.address();
    InetSocketAddress own =
        new InetSocketAddress(request.address().getAddress(), address.getPort());
    Offer offer = Offer.read(request);
    ShmLink link = file == null ? null : new ShmLink(file, ShmLink.Role.CALLED, socket);
    PassiveConnection connection =
        new PassiveConnection(device, space, socket, link, offer, device.route(own, peer));
    connection.report(sink);
  }

  @Override
  public InetSocketAddress address() {
    return address;
  }

  @Override
  public void close() {
    acceptor.close();
  }
}
