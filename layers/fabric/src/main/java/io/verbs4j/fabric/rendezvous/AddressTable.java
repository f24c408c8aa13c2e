package io.verbs4j.fabric.rendezvous;

import io.verbs4j.fabric.CollectiveException;
import io.verbs4j.fabric.CollectiveException.Reason;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.security.SecureRandom;
import java.util.HexFormat;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The addresses of a job's ranks. Each rank contributes one line: {@code verbs4j/1 RANK SIZE NONCE
 * HOST PORT}.
 *
 * @param jobId rank 0's nonce
 * @param addresses where each rank listens
 */
public record AddressTable(long jobId, List<InetSocketAddress> addresses) {
  static final int MOST_BYTES = 128;

  private static final Pattern LINE =
      Pattern.compile(
          "verbs4j/1 ([0-9]{1,9}) ([0-9]{1,9}) ([0-9a-f]{16}) (\\S{1,64}) ([0-9]{1,5})");
  private static final SecureRandom RANDOM = new SecureRandom();

  /** Formats one rank's line. */
  public static String write(int rank, int size, InetSocketAddress address) {
    String nonce = HexFormat.of().toHexDigits(RANDOM.nextLong());
    String host = address.getAddress().getHostAddress();
    return "verbs4j/1 %s %s %s %s %s".formatted(rank, size, nonce, host, address.getPort());
  }

  /** Parses the lines of all ranks, which may come in any order. */
  public static AddressTable read(String[] lines, int size) throws CollectiveException {
    if (lines.length != size) {
      throw mismatch("the job has " + size + " ranks, but " + lines.length + " took part");
    }
    InetSocketAddress[] addresses = new InetSocketAddress[size];
    long jobId = 0;
    for (String line : lines) {
      Matcher parts = LINE.matcher(String.valueOf(line));
      if (!parts.matches()) {
        throw unreadable();
      }
      int rank = Integer.parseInt(parts.group(1));
      checkPlace(
          rank, Integer.parseInt(parts.group(2)), size, rank < size && addresses[rank] != null);
      jobId = rank == 0 ? HexFormat.fromHexDigitsToLong(parts.group(3)) : jobId;
      try {
        InetAddress host = InetAddress.ofLiteral(parts.group(4));
        addresses[rank] = new InetSocketAddress(host, Integer.parseInt(parts.group(5)));
      } catch (IllegalArgumentException e) {
        throw unreadable();
      }
    }
    return new AddressTable(jobId, List.of(addresses));
  }

  /**
   * Replaces each wildcard address by rank 0's host, since a rank listens on the wildcard only if
   * it is on that host.
   */
  public AddressTable withWildcardsAt(InetAddress host) {
    return new AddressTable(
        jobId,
        addresses.stream()
            .map(at ->
                at.getAddress().isAnyLocalAddress()
                    ? new InetSocketAddress(host, at.getPort())
                    : at)
            .toList());
  }

  static void checkPlace(int rank, int itsSize, int size, boolean taken)
      throws CollectiveException {
    if (itsSize != size || rank >= size) {
      throw mismatch(
          "ranks disagree on the job's size: rank %s says %s, and another %s"
              .formatted(rank, itsSize, size));
    }
    if (taken) {
      throw mismatch("two processes say that they are rank " + rank);
    }
  }

  static CollectiveException unreadable() {
    return new CollectiveException(
        Reason.PROTOCOL_ERROR, "a rank's address is unreadable, or from another version");
  }

  private static CollectiveException mismatch(String message) {
    return new CollectiveException(Reason.MISMATCH, message);
  }
}
