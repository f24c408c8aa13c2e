package io.verbs4j.soak.layers;

import io.verbs4j.DeviceOptions;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;

/** A way to carry messages of one size in one direction, used with its default settings. */
public interface Carrier {
  List<String> NAMES = List.of("verbs", "channel", "netty", "fabric", "via");
  int MESSAGE_BYTES = 4096;

  /** A session has no more, so that a receiver can post all its receives first. */
  int MOST_MESSAGES = 4096;

  /** Lives through all sessions, and so must outlast their faults. */
  interface Listener {
    int port();

    Receiver accept() throws Exception;
  }

  interface Receiver {
    /** Fills the array; false once the sender has gone. */
    boolean receive(byte[] message) throws Exception;

    void close() throws Exception;
  }

  /** If neither call throws, the carrier claims that every message has arrived. */
  interface Sender {
    void send(byte[] message) throws Exception;

    void close() throws Exception;
  }

  /** The carrier of that name, at an address of this host. */
  static Carrier named(String name, DeviceOptions devices, InetAddress host) {
    return switch (name) {
      case "verbs" -> new VerbsCarrier(devices, host);
      case "channel" -> new ChannelCarrier(devices, host);
      case "netty" -> new NettyCarrier(devices, host);
      case "fabric" -> new FabricCarrier(devices, host);
      case "via" -> new ViaCarrier(devices, host);
      default -> throw new IllegalArgumentException(name);
    };
  }

  Listener listen() throws Exception;

  Sender connect(InetSocketAddress to) throws Exception;
}
