package io.verbs4j.support;

import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.util.OptionalInt;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * An address written as {@code HOST[:PORT]}. An IPv6 address needs brackets before a port. What
 * cannot be read throws {@link IllegalArgumentException}.
 *
 * @param name the host as it was written, not yet looked up
 */
public record HostPort(String name, OptionalInt port) {
  // Compiled at each use and not at start-up, since every connection loads this class for text().
  private static final String WITH_PORT = "(\\[.*]|[^:]*):([^:]*)";
  private static final String MEANS_LOOPBACK = "(?i)[0-9.]+|.*:.*|(.*[.-])?(localhost|loopback).*";
  private static final String NUMERIC = "[0-9.]*|.*:.*";

  /** Reads it, and looks nothing up. */
  public static HostPort parse(String text) {
    Matcher parts = Pattern.compile(WITH_PORT).matcher(text.strip());
    return parts.matches()
        ? new HostPort(
            parts.group(1).strip(),
            OptionalInt.of(Numbers.parse(parts.group(2), "a port", 0, 65_535)))
        : new HostPort(text.strip(), OptionalInt.empty());
  }

  /** Looks the host up. */
  public InetAddress host() {
    return resolve(name);
  }

  /** Looks the host up, and takes this port if the text had none. */
  public InetSocketAddress orPort(int fallback) {
    return new InetSocketAddress(host(), port.orElse(fallback));
  }

  /** Looks a host up. What has the form of an address never goes to the name service. */
  public static InetAddress resolve(String host) {
    if (host.strip().matches(NUMERIC)) {
      return literal(host);
    }
    try {
      return InetAddress.getByName(host.strip());
    } catch (UnknownHostException e) {
      throw new IllegalArgumentException("unknown host " + Text.quoted(host), e);
    }
  }

  /**
   * Whether this is a loopback address that came from a name by which others reach this host, as
   * Debian resolves a host's own. Whoever means loopback says {@code localhost}, or the address.
   */
  public static boolean isOwnNameOnLoopback(InetAddress host) {
    return host.isLoopbackAddress()
        && !new InetSocketAddress(host, 0).getHostString().matches(MEANS_LOOPBACK);
  }

  /** Reads an IPv4 or IPv6 address. */
  public static InetAddress literal(String address) {
    try {
      return InetAddress.ofLiteral(address.strip());
    } catch (IllegalArgumentException e) {
      throw new IllegalArgumentException(Text.quoted(address) + " is not an IP address", e);
    }
  }

  /** The host as people write it, such as {@code ::1}. */
  public static String text(InetAddress host) {
    String full = host.getHostAddress();
    return host instanceof Inet6Address ? full.replaceFirst("(^|:)0(:0)+(:|$)", "::") : full;
  }

  /** The address in the form that {@link #parse} reads, such as {@code [::1]:7471}. */
  public static String text(InetSocketAddress address) {
    String host = text(address.getAddress());
    return (address.getAddress() instanceof Inet6Address ? "[" + host + "]" : host)
        + ":"
        + address.getPort();
  }
}
