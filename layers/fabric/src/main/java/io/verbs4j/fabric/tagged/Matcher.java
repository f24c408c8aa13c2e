package io.verbs4j.fabric.tagged;

import static io.verbs4j.fabric.CollectiveException.NONE;

import io.verbs4j.fabric.CollectiveException;
import io.verbs4j.fabric.DataType;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Pairs messages with receives as MPI does: a message goes to the oldest receive that wants it, and
 * a receive takes the oldest message that it wants. A receive that cannot hold its message fails,
 * and leaves it for the next.
 */
final class Matcher {
  private final MatchQueue<Request> receives = MatchQueue.ofRequests();
  private final MatchQueue<Request> probes = MatchQueue.ofRequests();
  private final MatchQueue<UnexpectedMessage> messages = MatchQueue.ofMessages();

  /** Whether a receive or a probe waits. */
  boolean hasWaitingRequests() {
    return !receives.isEmpty() || !probes.isEmpty();
  }

  /** Whether a message has come that a receive would take. */
  boolean has(int source, int tag) {
    return messages.find(source, tag) != null;
  }

  /** The receives and probes that wait for a message. */
  List<Request> wants() {
    return Stream.concat(receives.all().stream(), probes.all().stream()).toList();
  }

  /** Withdraws a receive or a probe. Returns false if it has found its message. */
  boolean withdraw(Request request) {
    return (request.isProbe ? probes : receives).remove(request);
  }

  /**
   * Matches a new receive, and returns its message; null if the receive now waits, or has failed.
   */
  @Nullable UnexpectedMessage post(Request receive) {
    UnexpectedMessage message = messages.find(receive.peer, receive.tag);
    if (message == null) {
      receives.add(receive);
      return null;
    }
    if (!fits(receive, message.type, message.length)) {
      refuse(receive, message.peer, message.tag, message.type, message.length);
      return null;
    }
    messages.remove(message);
    assign(receive, message.peer, message.tag, message.length);
    return message;
  }

  /** Ends a probe if its message is here, and otherwise keeps it if it is to wait. */
  void probe(Request probe, boolean waits) {
    UnexpectedMessage message = messages.find(probe.peer, probe.tag);
    probe.isProbe = true;
    if (message != null) {
      show(message, probe);
    } else if (waits) {
      probes.add(probe);
    }
  }

  /**
   * The receive that matches an arriving message, or null. It stays queued until {@link #assign}.
   */
  @Nullable Request receiveFor(int source, int tag, DataType type, long length) {
    Request receive = receives.find(source, tag);
    while (receive != null && !fits(receive, type, length)) {
      receives.remove(receive);
      refuse(receive, source, tag, type, length);
      receive = receives.find(source, tag);
    }
    return receive;
  }

  void assign(Request receive, int source, int tag, long length) {
    receives.remove(receive);
    receive.peer = source;
    receive.tag = tag;
    receive.length = length;
  }

  /** Keeps a message for which there is no receive. */
  void keep(UnexpectedMessage message) {
    messages.add(message);
    for (Request probe; (probe = probes.find(message.peer, message.tag)) != null; ) {
      probes.remove(probe);
      show(message, probe);
    }
  }

  void dropMessages() {
    messages.all().forEach(messages::remove);
  }

  private static void show(UnexpectedMessage message, Request probe) {
    probe.peer = message.peer;
    probe.tag = message.tag;
    probe.type = message.type;
    probe.length = message.length;
    probe.end(null);
  }

  private static boolean fits(Request receive, DataType type, long length) {
    return length <= receive.capacity()
        && (type == receive.type || convertsTo(receive.type, type, length));
  }

  /** Any message can be received as bytes, and bytes as anything. */
  private static boolean convertsTo(DataType wanted, DataType sent, long length) {
    return wanted.bytes() == 1 || (sent.bytes() == 1 && length % wanted.bytes() == 0);
  }

  private static void refuse(Request receive, int source, int tag, DataType type, long length) {
    long room = receive.capacity();
    String problem =
        "the message from rank %s of the group with tag %s has %s bytes (%s %s), but the buffer has %s bytes (%s %s)"
            .formatted(
                source,
                tag,
                length,
                length / type.bytes(),
                type,
                room,
                room / receive.elementBytes(),
                receive.type);
    receive.end(
        new CollectiveException(CollectiveException.Reason.DOES_NOT_FIT, problem, NONE, NONE));
  }
}
