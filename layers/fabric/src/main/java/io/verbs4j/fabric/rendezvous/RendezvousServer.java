package io.verbs4j.fabric.rendezvous;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.nio.charset.StandardCharsets.US_ASCII;

import io.verbs4j.fabric.CollectiveException;
import io.verbs4j.fabric.link.Hello;
import io.verbs4j.fabric.link.Hub;
import io.verbs4j.fabric.link.Peer;
import io.verbs4j.fabric.spi.Pipe;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Rank 0's side of the rendezvous. Each client sends its address line. The client gets an empty
 * message tagged {@link #WELCOME}, and then all lines, in messages whose count is the length of the
 * whole table.
 */
public final class Host {
  /** Tells a client that it has reached its own job, and not a listener that was about to close. */
  static final long WELCOME = 1;

  private static final int MOST_NAMED = 8;

  private static final class Visit {
    final Peer link;
    boolean welcomed;
    int sent;

    Visit(Peer link) {
      this.link = link;
    }
  }

  private final int size;
  private final Map<Integer, String> cards = new TreeMap<>();
  private final Map<Integer, Visit> visits = new HashMap<>();
  private byte[] table = {};
  private @Nullable CollectiveException failure;

  /** Creates the server, with rank 0's own address line. */
  public Host(int size, String card) {
    this.size = size;
    cards.put(0, card);
  }

  /** Takes a client's link. */
  public void admit(Peer link, Hello hello) {
    int rank = hello.rank();
    try {
      Cards.checkPlace(
          rank, hello.size(), size, cards.containsKey(rank) || visits.containsKey(rank));
    } catch (CollectiveException e) {
      fail(e);
    }
    if (failure == null) {
      visits.put(rank, new Visit(link));
    } else {
      link.abort(failure);
    }
  }

  /**
   * Collects lines and sends the table as far as the links allow, and tells whether anything moved.
   */
  public boolean progress() {
    boolean moved = false;
    try {
      for (Map.Entry<Integer, Visit> visit : visits.entrySet()) {
        welcome(visit.getValue());
        moved |= collect(visit.getKey(), visit.getValue().link);
      }
    } catch (CollectiveException e) {
      fail(e);
      return true;
    }
    if (cards.size() == size) {
      if (table.length == 0) {
        table = String.join("\n", cards.values()).getBytes(US_ASCII);
      }
      moved |= visits.values().removeIf(this::answer);
    }
    return moved;
  }

  /** Waits until every client has been sent all lines, and returns them. */
  public String[] await(Hub hub, Duration timeout)
      throws CollectiveException, InterruptedException {
    try (var _ = hub.lock.hold()) {
      if (!hub.await(this::isOver, timeout.toNanos())) {
        fail(late(timeout));
      }
      return result();
    }
  }

  boolean isOver() {
    return failure != null || (cards.size() == size && visits.isEmpty());
  }

  String[] result() throws CollectiveException {
    if (failure != null) {
      throw failure;
    }
    return cards.values().toArray(String[]::new);
  }

  private static void welcome(Visit visit) {
    visit.welcomed = visit.welcomed || visit.link.trySend(WELCOME, 0, 0, MemorySegment.NULL, 0, 0);
  }

  private boolean collect(int rank, Peer link) throws CollectiveException {
    CollectiveException lost = link.failure();
    if (lost != null) {
      throw lost;
    }
    if (link.hasLeft()) {
      throw new CollectiveException(
          CollectiveException.Reason.PEER_LOST,
          link + " left the rendezvous",
          rank,
          CollectiveException.NONE);
    }
    if (!link.hasMessage()) {
      return false;
    }
    if (link.length() > Cards.MOST_BYTES || cards.containsKey(rank)) {
      throw Cards.unreadable();
    }
    byte[] card = link.memory().asSlice(link.offset(), link.length()).toArray(JAVA_BYTE);
    cards.put(rank, new String(card, US_ASCII));
    link.release();
    return true;
  }

  private boolean answer(Visit visit) {
    Peer link = visit.link;
    while (visit.sent < table.length) {
      int length = Math.min(Pipe.CHUNK_BYTES, table.length - visit.sent);
      if (!link.trySend(0, 0, table.length, MemorySegment.ofArray(table), visit.sent, length)) {
        break;
      }
      visit.sent += length;
    }
    if (visit.sent == table.length) {
      link.close();
    }
    return visit.sent == table.length;
  }

  private CollectiveException late(Duration timeout) {
    List<Integer> missing =
        IntStream.range(0, size)
            .filter(
                rank -> cards.size() < size ? !cards.containsKey(rank) : visits.containsKey(rank))
            .limit(MOST_NAMED)
            .boxed()
            .toList();
    return new CollectiveException(
        CollectiveException.Reason.TIMED_OUT,
        "%s of %s ranks came to the rendezvous in %s ms; it waited for %s"
            .formatted(cards.size(), size, timeout.toMillis(), missing),
        missing.isEmpty() ? CollectiveException.NONE : missing.getFirst(),
        CollectiveException.NONE);
  }

  private void fail(CollectiveException why) {
    if (failure == null) {
      failure = why;
      visits.values().forEach(visit -> visit.link.abort(why));
      visits.clear();
    }
  }
}
