package io.verbs4j.link.connect;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.verbs4j.DeviceOptions;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.time.Duration;
import java.util.stream.Stream;

/** Options for the tests' links. */
final class Choices {
  static final Duration PATIENCE = Duration.ofSeconds(30);
  static final InetSocketAddress ANY_PORT =
      new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);

  private Choices() {}

  static LinkOptions of(DeviceOptions devices, String secret, Duration timeout, int backlog) {
    return new LinkOptions(
        new LinkOptions.Protocol(0x5465_7374, "test"),
        devices,
        secret == null ? null : (role, parts) -> hash(secret + role, parts),
        512 << 10,
        1 << 20,
        timeout,
        PATIENCE,
        backlog,
        false,
        false);
  }

  static LinkOptions of(String provider, String secret) {
    return of(DeviceOptions.DEFAULT.withProviders(provider), secret, PATIENCE, 8);
  }

  private static byte[] hash(String key, byte[]... parts) {
    try {
      MessageDigest digest = MessageDigest.getInstance("SHA-256");
      digest.update(key.getBytes(UTF_8));
      Stream.of(parts).forEach(digest::update);
      return digest.digest();
    } catch (NoSuchAlgorithmException e) {
      throw new AssertionError(e);
    }
  }
}
