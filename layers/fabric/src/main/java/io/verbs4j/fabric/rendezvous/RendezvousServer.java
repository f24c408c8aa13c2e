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
public final class RendezvousServer {
  /** Tells a client that it has reached its own job, and not a listener that was about to close. */
  static final long WELCOME = 1;

  private static final int MOST_NAMED = 8;

  private static final class Client {
    final Peer link;
    boolean welcomed;
    int sent;

    Client(Peer link) {
      this.link = link;
    }
  }

  private final int size;
  private final Map<Integer, String> lines = new TreeMap<>();
  private final Map<Integer, Client> clients = new HashMap<>();
  private byte[] table = {};
  private @Nullable CollectiveException failure;

  /** Creates the server, with rank 0's own address line. */
  public RendezvousServer(int size, String line) {
    this.size = size;
    lines.put(0, line);
  }

  /** Takes a client's link. */
  public void admit(Peer link, Hello hello) {
    int rank = hello.rank();
    try {
      AddressTable.checkPlace(
          rank, hello.size(), size, lines.containsKey(rank) || clients.containsKey(rank));
    } catch (CollectiveException e) {
      fail(e);
    }
    if (failure == null) {
      clients.put(rank, new Client(link));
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
      for (Map.Entry<Integer, Client> client : clients.entrySet()) {
        welcome(client.getValue());
        moved |= collect(client.getKey(), client.getValue().link);
      }
    } catch (CollectiveException e) {
      fail(e);
      return true;
    }
    if (lines.size() == size) {
      if (table.length == 0) {
        table = String.join("\n", lines.values()).getBytes(US_ASCII);
      }
      moved |= clients.values().removeIf(this::answer);
    }
    return moved;
  }

  /** Waits until every client has been sent all lines, and returns them. */
  public String[] await(Hub hub, Duration timeout)
      throws CollectiveException, InterruptedException {
    try (var _ = hub.hold()) {
      if (!hub.await(this::isOver, timeout.toNanos())) {
        fail(late(timeout));
      }
      return result();
    }
  }

  boolean isOver() {
    return failure != null || (lines.size() == size && clients.isEmpty());
  }

  String[] result() throws CollectiveException {
    if (failure != null) {
      throw failure;
    }
    return lines.values().toArray(String[]::new);
  }

  private static void welcome(Client client) {
    client.welcomed =
        client.welcomed || client.link.trySend(WELCOME, 0, 0, MemorySegment.NULL, 0, 0);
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
    if (link.length() > AddressTable.MOST_BYTES || lines.containsKey(rank)) {
      throw AddressTable.unreadable();
    }
    byte[] line = link.memory().asSlice(link.offset(), link.length()).toArray(JAVA_BYTE);
    lines.put(rank, new String(line, US_ASCII));
    link.release();
    return true;
  }

  private boolean answer(Client client) {
    Peer link = client.link;
    while (client.sent < table.length) {
      int length = Math.min(Pipe.CHUNK_BYTES, table.length - client.sent);
      if (!link.trySend(0, 0, table.length, MemorySegment.ofArray(table), client.sent, length)) {
        break;
      }
      client.sent += length;
    }
    if (client.sent == table.length) {
      link.close();
    }
    return client.sent == table.length;
  }

  private CollectiveException late(Duration timeout) {
    List<Integer> missing =
        IntStream.range(0, size)
            .filter(
                rank -> lines.size() < size ? !lines.containsKey(rank) : clients.containsKey(rank))
            .limit(MOST_NAMED)
            .boxed()
            .toList();
    return new CollectiveException(
        CollectiveException.Reason.TIMED_OUT,
        "%s of %s ranks came to the rendezvous in %s ms; it waited for %s"
            .formatted(lines.size(), size, timeout.toMillis(), missing),
        missing.isEmpty() ? CollectiveException.NONE : missing.getFirst(),
        CollectiveException.NONE);
  }

  private void fail(CollectiveException why) {
    if (failure == null) {
      failure = why;
      clients.values().forEach(client -> client.link.abort(why));
      clients.clear();
    }
  }
}
