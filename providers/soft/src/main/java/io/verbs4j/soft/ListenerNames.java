package io.verbs4j.soft;

import io.verbs4j.Gid;
import io.verbs4j.PortSpace;
import io.verbs4j.RdmaException;
import io.verbs4j.spi.ListenerDriver;
import io.verbs4j.support.HostPort;
import io.verbs4j.support.Unpredictable;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The names by which listeners hold ports that the operating system knows nothing of. */
public record ListenerNames(String prefix) {
  /** Makes a provider's listener. */
  public interface Binder {
    /** The listener, or null if another holds the name for this address. */
    @Nullable ListenerDriver bind(InetSocketAddress address) throws RdmaException;
  }

  private static final int EADDRINUSE = 98;
  private static final int TRIES_FOR_A_FREE_PORT = 100;
  private static final int FIRST_EPHEMERAL_PORT = 32768;
  private static final int EPHEMERAL_PORTS = 28232;
  private static final InetAddress ANY_IPV4 = InetAddress.ofLiteral("0.0.0.0");
  private static final InetAddress ANY_IPV6 = new Gid(0, 0).toAddress();

  /** The port that a caller asked to connect from, or else a random one. */
  public static int sourcePort(@Nullable InetSocketAddress source) {
    return source == null || source.getPort() == 0 ? randomPort() : source.getPort();
  }

  /** A port of the range that Linux picks from. */
  private static int randomPort() {
    return FIRST_EPHEMERAL_PORT + Unpredictable.nextInt(EPHEMERAL_PORTS);
  }

  /** The name of one listener. */
  public String of(PortSpace space, InetAddress address, int port) {
    String host = Gid.of(address).toAddress().getHostAddress();
    return prefix + "/" + space.name().toLowerCase(Locale.ROOT) + "/" + host + "/" + port;
  }

  /**
   * The listeners that would serve a local address, the closest match first. As with the JDK's
   * server sockets, either wildcard serves both IP versions.
   */
  public List<String> serving(PortSpace space, InetSocketAddress destination) {
    Set<String> names = new LinkedHashSet<>();
    for (InetAddress host : List.of(destination.getAddress(), ANY_IPV4, ANY_IPV6)) {
      names.add(of(space, host, destination.getPort()));
    }
    return List.copyOf(names);
  }

  /** Binds an address that clashes with no name that is held. Port 0 stands for any free one. */
  public ListenerDriver listen(
      PortSpace space, InetSocketAddress wanted, Predicate<String> isHeld, Binder binder)
      throws RdmaException {
    boolean anyPort = wanted.getPort() == 0;
    for (int tries = anyPort ? TRIES_FOR_A_FREE_PORT : 1; tries > 0; tries--) {
      InetSocketAddress address =
          anyPort ? new InetSocketAddress(wanted.getAddress(), randomPort()) : wanted;
      if (clashingWith(space, address).stream().noneMatch(isHeld)) {
        ListenerDriver listener = binder.bind(address);
        if (listener != null) {
          return listener;
        }
      }
    }
    throw new RdmaException(
            RdmaException.Reason.ADDRESS_IN_USE,
            "something already listens at " + HostPort.text(wanted),
            "stop it, or choose another port",
            null)
        .initErrno(EADDRINUSE);
  }

  /** The other listeners that a listener on this address would take requests from, or lose to. */
  private List<String> clashingWith(PortSpace space, InetSocketAddress address) {
    InetAddress host = address.getAddress();
    Stream<String> names = serving(space, address).stream();
    if (host.isAnyLocalAddress()) {
      names =
          Stream.concat(
              names, Routing.localAddresses().map(local -> of(space, local, address.getPort())));
    }
    String own = of(space, host, address.getPort());
    return names.filter(name -> !name.equals(own)).distinct().toList();
  }
}
