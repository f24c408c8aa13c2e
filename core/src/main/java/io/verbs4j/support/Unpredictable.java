package io.verbs4j.support;

import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.security.SecureRandom;
import java.util.Objects;
import java.util.random.RandomGenerator;
import org.jspecify.annotations.Nullable;

/**
 * Numbers that a peer must not be able to guess: keys, sequence numbers and names. Thread-safe.
 *
 * <p>On Linux they come straight from the kernel, as {@link SecureRandom}'s do, which first loads
 * the security providers: dozens of classes.
 */
public final class Unpredictable {
  // The device stays open, so that a process with no descriptor left still gets numbers.
  private static final @Nullable InputStream KERNEL = openKernel();

  private static final RandomGenerator SOURCE =
      KERNEL == null ? new SecureRandom() : Unpredictable::readKernel;

  private Unpredictable() {}

  /** From 0 up to, and not including, a bound. */
  public static int nextInt(int bound) {
    return SOURCE.nextInt(bound);
  }

  public static long nextLong() {
    return SOURCE.nextLong();
  }

  private static @Nullable InputStream openKernel() {
    try {
      return "Linux".equals(System.getProperty("os.name"))
          ? new FileInputStream("/dev/urandom")
          : null;
    } catch (IOException _) {
      return null;
    }
  }

  private static long readKernel() {
    try {
      return ByteBuffer.wrap(Objects.requireNonNull(KERNEL).readNBytes(Long.BYTES)).getLong();
    } catch (IOException e) {
      throw new UncheckedIOException("cannot read /dev/urandom", e);
    }
  }
}
