package io.verbs4j.link.connect;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.verbs4j.RdmaException;
import io.verbs4j.RdmaException.Reason;
import io.verbs4j.link.Frames;
import io.verbs4j.support.Unpredictable;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import java.util.HashSet;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The private data of a connection, which settles the protocol, its version and the secret before
 * either end has a buffer.
 *
 * <pre>
 * request, acceptance  | magic (4) | version (1) | kind (1) | nonce (16) | proof (32)
 * rejection            | magic (4) | version (1) | kind (1) | ASCII, or a challenge (16)
 * </pre>
 *
 * With a secret, a listener rejects the first request with a challenge, and the dialler asks again
 * with its proof. The acceptance has the listener's. A challenge is derived from the nonce, so the
 * listener remembers nothing of a stranger. It remembers the nonces that it has admitted, so a
 * recorded request opens no other connection. For one thread.
 */
final class Admission {
  private static final int NONCE_BYTES = 16;
  private static final int PROOF_BYTES = 32;
  private static final int PREFIX_BYTES = 6;
  private static final int BYTES = PREFIX_BYTES + NONCE_BYTES + PROOF_BYTES;
  private static final int LONGEST_REJECTION = 148;
  private static final int NONCES_PER_KEY = 1 << 14;

  // The kinds of request and acceptance.
  private static final byte NO_SECRET = 0;
  private static final byte HAS_SECRET = 1;
  private static final byte PROVED = 2;

  // The kinds of rejection.
  private static final byte REFUSED = 0;
  private static final byte DENIED = 1;
  private static final byte CHALLENGED = 2;
  private static final byte EXHAUSTED = 3;

  /** What challenges are derived from, and the nonces that have used it. */
  @SuppressWarnings("ArrayRecordComponent")
  private record Key(byte[] bytes, Set<Long> admitted) {}

  private final LinkOptions.Protocol protocol;
  private final LinkOptions.@Nullable Secret secret;
  private final Deque<Key> keys = new ArrayDeque<>();

  Admission(LinkOptions options) {
    protocol = options.protocol();
    secret = options.secret();
  }

  /** The dialler's first request. */
  byte[] request() {
    return encode(secret == null ? NO_SECRET : HAS_SECRET, random(), new byte[PROOF_BYTES]);
  }

  /**
   * The dialler's second request, once the listener has rejected the first.
   *
   * @throws RdmaException saying what the rejection means, if it is no challenge
   */
  byte[] answer(byte[] request, RdmaException rejection) throws RdmaException {
    byte[] data = rejection.privateData();
    try {
      checkPrefix(data, PREFIX_BYTES);
    } catch (RdmaException foreign) {
      throw new RdmaException(
          foreign.reason(), "rejected, and " + foreign.getMessage(), null, rejection);
    }
    byte[] rest = Arrays.copyOfRange(data, PREFIX_BYTES, data.length);
    if (data[5] == CHALLENGED && request[5] == HAS_SECRET) {
      byte[] nonce = nonceOf(request);
      return encode(PROVED, nonce, hash("dialler", nonce, Arrays.copyOf(rest, NONCE_BYTES)));
    }
    String text = new String(rest, US_ASCII).replaceAll("[^ -~]", "");
    Reason reason =
        switch (data[5]) {
          case DENIED -> Reason.PERMISSION_DENIED;
          case EXHAUSTED -> Reason.OUT_OF_RESOURCES;
          default -> Reason.REJECTED;
        };
    throw new RdmaException(
        reason, "the listener refused the connection: " + text, null, rejection);
  }

  /** The dialler's check of the listener. */
  void checkAcceptance(byte[] request, byte[] acceptance) throws RdmaException {
    checkPrefix(acceptance, BYTES);
    if (secret != null
        && (request[5] != PROVED || !hasProof(acceptance, hash("listener", request)))) {
      throw secretsDiffer();
    }
  }

  /**
   * The listener's rejection of a request that has yet to be challenged; null for one that it
   * admits.
   *
   * @throws RdmaException for one that it does not
   */
  byte @Nullable [] challenge(byte[] request) throws RdmaException {
    checkPrefix(request, BYTES);
    if ((request[5] == NO_SECRET) != (secret == null)) {
      String end = secret == null ? "connecting" : "listening";
      throw new RdmaException(
          Reason.PERMISSION_DENIED, "only the " + end + " end has a shared secret");
    }
    if (secret == null) {
      return null;
    }
    if (keys.isEmpty() || keys.getFirst().admitted.size() >= NONCES_PER_KEY) {
      keys.addFirst(new Key(random(), new HashSet<>()));
      if (keys.size() > 2) {
        keys.removeLast();
      }
    }
    byte[] nonce = nonceOf(request);
    if (request[5] != PROVED) {
      return prefix(PREFIX_BYTES + NONCE_BYTES, CHALLENGED)
          .put(derive(keys.getFirst(), nonce))
          .array();
    }
    for (Key key : keys) {
      if (hasProof(request, hash("dialler", nonce, derive(key, nonce)))
          && key.admitted.add(ByteBuffer.wrap(nonce).getLong())) {
        return null;
      }
    }
    throw secretsDiffer();
  }

  /** The listener's acceptance of a request that it has admitted. */
  byte[] acceptance(byte[] request) {
    byte[] proof =
        secret == null ? new byte[PROOF_BYTES] : hash("listener", Arrays.copyOf(request, BYTES));
    return encode(secret == null ? NO_SECRET : PROVED, new byte[NONCE_BYTES], proof);
  }

  /** The listener's rejection, which says why. */
  byte[] refusal(RdmaException why) {
    byte[] text = String.valueOf(why.getMessage()).getBytes(US_ASCII);
    int length = Math.min(text.length, LONGEST_REJECTION - PREFIX_BYTES);
    byte kind =
        switch (why.reason()) {
          case PERMISSION_DENIED -> DENIED;
          case OUT_OF_RESOURCES -> EXHAUSTED;
          default -> REFUSED;
        };
    return prefix(PREFIX_BYTES + length, kind).put(text, 0, length).array();
  }

  private void checkPrefix(byte[] data, int leastBytes) throws RdmaException {
    String name = "the verbs4j " + protocol.name() + " protocol";
    if (data.length < PREFIX_BYTES || ByteBuffer.wrap(data).getInt() != protocol.magic()) {
      throw new RdmaException(Reason.INCOMPATIBLE_PEER, "the peer does not speak " + name);
    }
    if (data[4] != Frames.VERSION) {
      throw new RdmaException(
          Reason.INCOMPATIBLE_PEER,
          "the peer speaks version %s of %s, not version %s; upgrade both ends"
              .formatted(data[4] & 0xFF, name, Frames.VERSION));
    }
    if (data.length < leastBytes) {
      throw Frames.violation("its private data has " + data.length + " bytes, not " + leastBytes);
    }
  }

  private byte[] encode(byte kind, byte[] nonce, byte[] proof) {
    return prefix(BYTES, kind).put(nonce).put(proof).array();
  }

  private ByteBuffer prefix(int length, byte kind) {
    return ByteBuffer.allocate(length)
        .putInt(protocol.magic())
        .put((byte) Frames.VERSION)
        .put(kind);
  }

  private byte[] derive(Key key, byte[] nonce) {
    return Arrays.copyOf(hash("challenge", key.bytes, nonce), NONCE_BYTES);
  }

  private byte[] hash(String role, byte[]... transcript) {
    return Objects.requireNonNull(secret)
        .respond("verbs4j " + protocol.name() + " " + role, transcript);
  }

  private static boolean hasProof(byte[] data, byte[] proof) {
    return MessageDigest.isEqual(proof, Arrays.copyOfRange(data, BYTES - PROOF_BYTES, BYTES));
  }

  private static byte[] nonceOf(byte[] data) {
    return Arrays.copyOfRange(data, PREFIX_BYTES, PREFIX_BYTES + NONCE_BYTES);
  }

  private static byte[] random() {
    return ByteBuffer.allocate(NONCE_BYTES)
        .putLong(Unpredictable.nextLong())
        .putLong(Unpredictable.nextLong())
        .array();
  }

  private static RdmaException secretsDiffer() {
    return new RdmaException(Reason.PERMISSION_DENIED, "the two ends' shared secrets differ");
  }
}
