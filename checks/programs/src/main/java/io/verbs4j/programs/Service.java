package io.verbs4j.programs;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.concurrent.ThreadLocalRandom;

/** A server and its client. Both run until their JVMs end. */
public interface Service {
  /** Sends a message to the server, and gets it back. */
  interface Client {
    byte[] echo(byte[] message) throws Exception;

    /** Fails unless a message of this size comes back as it went. */
    default void check(int size) throws Exception {
      byte[] message = new byte[size];
      ThreadLocalRandom.current().nextBytes(message);
      if (!Arrays.equals(echo(message), message)) {
        throw new IOException("a message of " + size + " bytes came back changed");
      }
    }
  }

  /** One of {@code http1}, {@code http2}, {@code grpc}, {@code kafka} and {@code zookeeper}. */
  static Service named(String name) {
    return switch (name) {
      case "http1" -> new Http(false);
      case "http2" -> new Http(true);
      case "grpc" -> new Grpc();
      case "kafka" -> new Kafka();
      case "zookeeper" -> new Zookeeper();
      default -> throw new IllegalArgumentException(name);
    };
  }

  /** Starts the server, with its files in a folder that the client sees too. Returns its port. */
  int serve(String host, Path folder) throws Exception;

  Client connect(String host, int port, Path folder) throws Exception;

  /** A client that makes a new connection for each message. */
  default Client connectEachTime(String host, int port, Path folder) throws Exception {
    throw new UnsupportedOperationException();
  }
}
