package io.verbs4j.agent.sockets;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** How many connections and bytes have taken each path, and why connections stayed on TCP. */
public final class Counters {
  private static final Counters OF_CLOSED = new Counters();
  private static final List<String> PATHS = List.of("tcp", "shm", "nic");
  private static final Reason[] REASONS = Reason.values();

  private final long[] connections = new long[3];
  private final long[] sent = new long[3];
  private final long[] received = new long[3];
  private final long[] stayed = new long[Reason.values().length];

  private Counters() {}

  /** The counters of each path. A connection counts once it has carried a byte. */
  public static synchronized Map<String, Map<String, Long>> read() {
    Counters open = new Counters();
    Connections.all().forEach(open::add);
    Map<String, Map<String, Long>> paths = new LinkedHashMap<>();
    for (int i = 0; i < PATHS.size(); i++) {
      Map<String, Long> counters = new LinkedHashMap<>();
      counters.put("connections", open.connections[i] + OF_CLOSED.connections[i]);
      counters.put("bytes_sent", open.sent[i] + OF_CLOSED.sent[i]);
      counters.put("bytes_received", open.received[i] + OF_CLOSED.received[i]);
      for (int r = 0; i == 0 && r < REASONS.length; r++) {
        long count = open.stayed[r] + OF_CLOSED.stayed[r];
        if (count > 0) {
          counters.put(REASONS[r].counter(), count);
        }
      }
      paths.put(PATHS.get(i), counters);
    }
    return paths;
  }

  /**
   * Moves a connection from the open ones to the closed totals in one step, so that no reading
   * misses it or counts it twice.
   */
  static synchronized void retire(Connection connection, ByDescriptor<Connection> open) {
    open.remove(connection.number);
    OF_CLOSED.add(connection);
  }

  private void add(Connection connection) {
    Input input = connection.input;
    Output output = connection.output;
    Carrier carrier = connection.carrier;
    sent[0] += output.tcpBytes;
    received[0] += input.tcpBytes;
    if (carrier != null && (input.hasMoved || output.hasMoved)) {
      int path = PATHS.indexOf(carrier.path());
      connections[path]++;
      sent[path] += output.movedBytes;
      received[path] += input.movedBytes;
    } else if (output.tcpBytes + input.tcpBytes > 0) {
      connections[0]++;
      stayed[connection.reason().code()]++;
    }
  }
}
