package io.verbs4j.via;

import static io.verbs4j.via.ReturnCode.ERROR_NAMESERVICE;
import static io.verbs4j.via.ReturnCode.INVALID_PARAMETER;
import static io.verbs4j.via.ReturnCode.SUCCESS;

import io.verbs4j.support.HostPort;
import io.verbs4j.support.Text;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Maps names to host addresses: from a hosts file first, and then through the system's resolver.
 */
final class NameService {
  private final int defaultPort;
  private final Map<String, List<NetAddress>> hosts = new LinkedHashMap<>();

  /** Each line of the file is a name and one or more {@code HOST[:PORT]}; # starts a comment. */
  NameService(@Nullable Path file, int defaultPort) throws IOException {
    this.defaultPort = defaultPort;
    for (String line : file == null ? List.<String>of() : Files.readAllLines(file)) {
      List<String> words = List.of(line.replaceFirst("#.*", "").strip().split("\\s+", -1));
      if (words.size() == 1 && !words.getFirst().isEmpty()) {
        throw new IOException(file + " gives no address for " + words.getFirst());
      }
      for (String host : words.subList(1, words.size())) {
        hosts
            .computeIfAbsent(words.getFirst().toLowerCase(Locale.ROOT), name -> new ArrayList<>())
            .addAll(resolve(host, defaultPort));
      }
    }
  }

  /** The addresses of {@code HOST[:PORT]}, where an IPv6 literal is in brackets. */
  static List<NetAddress> resolve(String text, int defaultPort) throws UnknownHostException {
    try {
      HostPort parts = HostPort.parse(text);
      if (parts.name().isEmpty()) {
        throw new UnknownHostException(Text.quoted(text) + " is not HOST or HOST:PORT");
      }
      return Stream.of(InetAddress.getAllByName(parts.name()))
          .map(ip -> NetAddress.of(ip, parts.port().orElse(defaultPort)))
          .toList();
    } catch (IllegalArgumentException e) {
      throw (UnknownHostException) new UnknownHostException(e.getMessage()).initCause(e);
    }
  }

  ReturnCode byName(String name, int index, Out<NetAddress> out) {
    try {
      List<NetAddress> found = hosts.get(name.strip().toLowerCase(Locale.ROOT));
      if (found == null) {
        found = resolve(name, defaultPort);
      }
      if (index >= found.size()) {
        return ERROR_NAMESERVICE;
      }
      out.set(found.get(index));
      return SUCCESS;
    } catch (UnknownHostException e) {
      return ERROR_NAMESERVICE;
    }
  }

  ReturnCode byAddress(NetAddress address, char[] name, Out<Integer> length) {
    InetSocketAddress socket = address.socketAddress();
    if (socket == null) {
      return INVALID_PARAMETER;
    }
    String found =
        hosts.entrySet().stream()
            .filter(host -> host.getValue().stream().anyMatch(address::hasHostOf))
            .map(Map.Entry::getKey)
            .findFirst()
            .orElseGet(() -> systemName(socket));
    if (found.isEmpty()) {
      return ERROR_NAMESERVICE;
    }
    length.set(found.length());
    if (found.length() > name.length) {
      return INVALID_PARAMETER;
    }
    found.getChars(0, found.length(), name, 0);
    return SUCCESS;
  }

  /** The name that the system's resolver gives an address; empty if it knows none. */
  private String systemName(InetSocketAddress socket) {
    String host = socket.getAddress().getCanonicalHostName();
    if (host.equals(socket.getAddress().getHostAddress())) {
      return "";
    }
    return socket.getPort() == defaultPort ? host : host + ":" + socket.getPort();
  }

  List<NetAddress> listed() {
    return hosts.values().stream().flatMap(List::stream).toList();
  }
}
