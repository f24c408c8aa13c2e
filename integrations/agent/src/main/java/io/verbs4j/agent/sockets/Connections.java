package io.verbs4j.agent.sockets;

import io.verbs4j.agent.jdk.Jdk;
import java.io.FileDescriptor;
import java.io.IOException;
import java.lang.invoke.MethodHandles;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/** The program's open TCP connections and listeners. */
public final class Connections {
  private static final ByDescriptor<Connection> OPEN = new ByDescriptor<>();
  private static final ByDescriptor<Listening> LISTENERS = new ByDescriptor<>();
  private static final Map<Origin, Connection> ACCEPTED = new ConcurrentHashMap<>();

  private Connections() {}

  /** A client's address, and the port that it connected to. */
  private static final class Origin {
    private final InetSocketAddress client;
    private final int port;

    Origin(InetSocketAddress client, int port) {
      this.client = client;
      this.port = port;
    }

    @Override
    public boolean equals(@Nullable Object other) {
      return other instanceof Origin origin && origin.port == port && origin.client.equals(client);
    }

    @Override
    public int hashCode() {
      return 31 * client.hashCode() + port;
    }
  }

  /** A listener, whose offers are taken for as long as it or one of its connections is open. */
  private static final class Listening {
    private final int port;
    private final AtomicInteger users = new AtomicInteger(1);
    private @Nullable Runnable endOffers;

    Listening(int port) {
      this.port = port;
    }

    void release() {
      if (users.decrementAndGet() == 0 && endOffers != null) {
        endOffers.run();
      }
    }
  }

  private record Acceptance(Listening listener, Origin origin, Connection connection)
      implements Runnable {
    @Override
    public void run() {
      ACCEPTED.remove(origin, connection);
      listener.release();
    }
  }

  /** Loads what a connection that stays on TCP needs. */
  public static void preload() throws IllegalAccessException {
    for (Class<?> type :
        List.of(
            Connection.class,
            Input.class,
            Output.class,
            Output.Source.class,
            Watchers.class,
            OfferPolicy.class,
            Counters.class)) {
      MethodHandles.lookup().ensureInitialized(type);
    }
    var _ = of(new FileDescriptor());
  }

  public static List<Connection> all() {
    return OPEN.all();
  }

  /** The connection that this process has accepted with these addresses, if any. */
  public static @Nullable Connection accepted(AddressPair ends) throws IOException {
    Connection found = ACCEPTED.get(new Origin(ends.client(), ends.server().getPort()));
    return found != null && found.ends().server().equals(ends.server()) ? found : null;
  }

  static @Nullable Connection of(int fd) {
    return OPEN.get(fd);
  }

  static @Nullable Connection of(FileDescriptor fd) {
    return OPEN.get(Jdk.number(fd));
  }

  static void listening(FileDescriptor fd, ConnectionMover mover) throws IOException {
    InetSocketAddress address = Jdk.localAddress(fd);
    Listening listener = new Listening(address.getPort());
    LISTENERS.put(Jdk.number(fd), listener);
    listener.endOffers = mover.listen(address);
  }

  static void accepted(
      FileDescriptor from, FileDescriptor fd, InetSocketAddress peer, ConnectionMover mover) {
    Listening listener = LISTENERS.get(Jdk.number(from));
    if (listener != null) {
      Connection connection = new Connection(fd, peer, listener.port, false, mover);
      Origin origin = new Origin(peer, listener.port);
      OPEN.put(connection.number, connection);
      connection.onClose = new Acceptance(listener, origin, connection);
      listener.users.incrementAndGet();
      ACCEPTED.put(origin, connection);
    }
  }

  static void connecting(FileDescriptor fd, InetSocketAddress peer, ConnectionMover mover) {
    Connection connection = new Connection(fd, peer, peer.getPort(), true, mover);
    OPEN.put(connection.number, connection);
  }

  /** Closes a socket of the JDK's, whether or not the agent knows it. */
  static void close(FileDescriptor fd) throws IOException {
    int number = Jdk.number(fd);
    Connection connection = OPEN.get(number);
    if (connection != null) {
      Counters.retire(connection, OPEN);
      connection.close();
      return;
    }
    Listening listener = LISTENERS.remove(number);
    Jdk.close(fd);
    if (listener != null) {
      listener.release();
    }
  }
}
