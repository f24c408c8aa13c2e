package io.verbs4j.fabric.rendezvous;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import com.code_intelligence.jazzer.junit.FuzzTest;
import io.verbs4j.fabric.CollectiveException;
import io.verbs4j.fabric.CollectiveException.Reason;
import io.verbs4j.fabric.link.Hello;
import io.verbs4j.fabric.link.LooseEnd;
import io.verbs4j.fabric.spi.Pipe;
import java.io.ByteArrayOutputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Fuzzes what a host and its guests send each other. After an even first byte comes a script of
 * messages, each after a byte that picks its receiver and before a mark. After an odd one come
 * cards, as a launcher's exchange would give them. The seeds are recorded from our own ranks.
 */
class RendezvousFuzzTest {
  private static final int SIZE = 3;
  private static final int GUESTS = SIZE - 1;
  private static final int ENDS = 2 * GUESTS;

  /** In a receiver's byte: the next message arrives before anybody has looked at this one. */
  private static final int UNSEEN = 0x80;

  /** With a length in its place, no single mutation could resize a message and spare the rest. */
  private static final String MARK = "~~";

  private static final List<String> CARDS =
      List.of(line(0, "127.0.0.1", 7000), line(1, "::1", 1), line(2, "127.0.0.2", 65535));

  /** A host and its guests. Ends 0 and 1 are the host's. */
  private static final class Cast {
    final RendezvousServer host = new RendezvousServer(SIZE, CARDS.getFirst());
    final List<LooseEnd> ends = new ArrayList<>();
    final List<AddressRequest> inquiries = new ArrayList<>();

    Cast() {
      for (int i = 0; i < ENDS; i++) {
        int rank = i - GUESTS + 1;
        LooseEnd end = new LooseEnd();
        ends.add(end);
        if (rank > 0) {
          inquiries.add(new AddressRequest(end, SIZE, CARDS.get(rank)));
        } else {
          host.admit(end, hello(i + 1));
        }
      }
    }

    void take(int receiver, byte[] message) {
      ends.get(receiver).take(message);
    }

    void progress() {
      host.progress();
      inquiries.forEach(AddressRequest::exchange);
    }
  }

  static List<byte[]> seeds() throws CollectiveException {
    return List.of(record(), ("\1" + String.join("\n", CARDS)).getBytes(ISO_8859_1));
  }

  @MethodSource("seeds")
  @FuzzTest(maxDuration = "5s")
  void everyRankGetsAnAddressForEveryRankOrAnError(byte[] bytes) {
    if (bytes == null || bytes.length == 0) {
      return;
    }
    String text = new String(bytes, 1, bytes.length - 1, ISO_8859_1);
    if ((bytes[0] & 1) != 0) {
      checkCards(text.split("\n", -1));
      return;
    }
    Cast cast = new Cast();
    for (String entry : text.split(MARK, -1)) {
      if (entry.isEmpty() || entry.length() > Pipe.CHUNK_BYTES) {
        continue;
      }
      int choice = entry.charAt(0);
      cast.take(choice % ENDS, entry.substring(1).getBytes(ISO_8859_1));
      if ((choice & UNSEEN) == 0) {
        cast.progress();
      }
    }
    cast.progress();
    checkHost(cast);
    for (int guest = 0; guest < GUESTS; guest++) {
      checkGuest(cast.inquiries.get(guest), cast.ends.get(GUESTS + guest));
    }
  }

  private static void checkHost(Cast cast) {
    if (!cast.host.isOver()) {
      return;
    }
    assertThat(cast.ends.subList(0, GUESTS)).as("guests left waiting").noneMatch(LooseEnd::isOpen);
    try {
      String[] lines = cast.host.result();
      assertThat(lines)
          .hasSize(SIZE)
          .startsWith(CARDS.getFirst())
          .allMatch(line -> line.length() <= AddressTable.MOST_BYTES);
      checkCards(lines);
    } catch (CollectiveException e) {
      checkPrintable(e);
    }
  }

  private static void checkGuest(AddressRequest request, LooseEnd end) {
    boolean over = request.exchange();
    boolean linkFailed = end.failure() != null;
    try {
      String[] lines = request.finish();
      assertThat(over).isTrue();
      assertThat(String.join("\n", lines).length())
          .isLessThanOrEqualTo((AddressTable.MOST_BYTES + 1) * SIZE);
      checkCards(lines);
    } catch (CollectiveException e) {
      checkPrintable(e);
      if (over && !linkFailed) {
        assertThat(e.reason()).isIn(Reason.PROTOCOL_ERROR, Reason.PEER_LEFT);
      }
    }
  }

  private static void checkCards(String[] lines) {
    List<InetSocketAddress> addresses;
    try {
      addresses = AddressTable.read(lines, SIZE).addresses();
    } catch (CollectiveException e) {
      checkPrintable(e);
      assertThat(e.reason()).isIn(Reason.PROTOCOL_ERROR, Reason.MISMATCH);
      return;
    }
    assertThat(addresses).hasSize(SIZE).noneMatch(InetSocketAddress::isUnresolved);
    String[] rewritten =
        IntStream.range(0, SIZE)
            .mapToObj(rank -> AddressTable.write(rank, SIZE, addresses.get(rank)))
            .toArray(String[]::new);
    try {
      assertThat(AddressTable.read(rewritten, SIZE).addresses()).isEqualTo(addresses);
    } catch (CollectiveException e) {
      throw new AssertionError("cannot read " + List.of(rewritten), e);
    }
  }

  private static void checkPrintable(CollectiveException e) {
    assertThat(e.getMessage().chars()).noneMatch(Character::isISOControl);
  }

  private static byte[] record() throws CollectiveException {
    Cast cast = new Cast();
    ByteArrayOutputStream script = new ByteArrayOutputStream();
    script.write(0);
    cast.progress();
    for (int turn = 0; turn < 4 * ENDS; turn++) {
      int receiver = (turn + GUESTS) % ENDS;
      for (byte[] message; (message = cast.ends.get(turn % ENDS).sent.poll()) != null; ) {
        script.write(receiver);
        script.writeBytes(message);
        script.writeBytes(MARK.getBytes(ISO_8859_1));
        cast.take(receiver, message);
        cast.progress();
      }
    }
    assertThat(cast.host.result()).containsExactlyElementsOf(CARDS);
    for (AddressRequest request : cast.inquiries) {
      assertThat(request.finish()).containsExactlyElementsOf(CARDS);
    }
    return script.toByteArray();
  }

  private static Hello hello(int rank) {
    return new Hello(
        Hello.Purpose.RENDEZVOUS, 0, 0, rank, SIZE, rank, Duration.ofSeconds(8), "rank " + rank);
  }

  private static String line(int rank, String host, int port) {
    return AddressTable.write(rank, SIZE, new InetSocketAddress(InetAddress.ofLiteral(host), port));
  }
}
