package io.verbs4j.channel;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.security.SecureRandom;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;

/**
 * A secret that two ends prove to each other without sending it, by HMAC-SHA256 over challenges.
 * Give it to {@link ChannelOptions#withSecret}, or use the steps in a handshake of your own.
 *
 * <p>It keeps strangers from connecting. It neither hides nor protects the traffic that follows,
 * and whoever sees one handshake can guess at the secret offline, so make it long and random.
 * Immutable.
 */
public final class SharedSecret {
  /** The size of a challenge. */
  public static final int CHALLENGE_BYTES = 16;

  /** The size of a response. */
  public static final int RESPONSE_BYTES = 32;

  private static final String ALGORITHM = "HmacSHA256";

  /** Holds the generator until first use: seeding is slow, and most programs have no secret. */
  private static final class Randomness {
    static final SecureRandom SOURCE = new SecureRandom();
  }

  private final SecretKeySpec key;

  private SharedSecret(byte[] bytes) {
    if (bytes.length == 0) {
      throw new IllegalArgumentException("a shared secret cannot be empty");
    }
    key = new SecretKeySpec(bytes, ALGORITHM);
  }

  /**
   * A secret with a copy of these bytes.
   *
   * @throws IllegalArgumentException if there are none
   */
  public static SharedSecret of(byte[] bytes) {
    return new SharedSecret(bytes);
  }

  /**
   * A secret with this text in UTF-8.
   *
   * @throws IllegalArgumentException if the text is empty
   */
  public static SharedSecret of(String text) {
    return new SharedSecret(text.getBytes(UTF_8));
  }

  /** Fresh random bytes, to be used for one handshake. */
  public static byte[] challenge() {
    byte[] challenge = new byte[CHALLENGE_BYTES];
    Randomness.SOURCE.nextBytes(challenge);
    return challenge;
  }

  /**
   * Computes the answer to a challenge, in a new array of {@link #RESPONSE_BYTES}.
   *
   * @param role names the protocol and the end that answers, so that an answer cannot be reflected
   * @param transcript the challenges of both ends, and whatever else they must agree on
   */
  public byte[] respond(String role, byte[]... transcript) {
    try {
      Mac mac = Mac.getInstance(ALGORITHM);
      mac.init(key);
      absorb(mac, role.getBytes(UTF_8));
      for (byte[] part : transcript) {
        absorb(mac, part);
      }
      return mac.doFinal();
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException("this Java runtime lacks " + ALGORITHM, e);
    }
  }

  /** Whether the peer's response is what {@link #respond} gives; compared in constant time. */
  public boolean verify(byte[] response, String role, byte[]... transcript) {
    return MessageDigest.isEqual(respond(role, transcript), response);
  }

  private static void absorb(Mac mac, byte[] part) {
    mac.update(ByteBuffer.allocate(Integer.BYTES).putInt(part.length).array());
    mac.update(part);
  }

  /** A fixed text that does not reveal the secret. */
  @Override
  public String toString() {
    return "shared secret";
  }
}
