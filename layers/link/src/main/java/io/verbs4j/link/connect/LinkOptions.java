package io.verbs4j.link.connect;

import io.verbs4j.DeviceOptions;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * What a layer chooses for its links.
 *
 * @param windowBytes how much may wait in rings; with 0 all goes in frames
 * @param sharesDomain whether to use the device's default domain, and so its regions. Such a link
 *     should have no window, since other peers could reach its rings
 */
public record LinkOptions(
    Protocol protocol,
    DeviceOptions devices,
    @Nullable Secret secret,
    int windowBytes,
    long maxMessageBytes,
    Duration connectTimeout,
    Duration keepalive,
    int backlog,
    boolean deviceAtomics,
    boolean sharesDomain) {
  /** A layer's protocol: the first four bytes of its private data, and what errors call it. */
  public record Protocol(int magic, String name) {}

  /** A keyed hash of some parts, which only those who know a secret can make. */
  public interface Secret {
    /** The hash, of 32 bytes. */
    byte[] respond(String role, byte[]... transcript);
  }
}
