package io.verbs4j.agent;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.harness.Jvm;
import java.io.IOException;
import java.io.Serializable;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicLong;

/** A connection between two JVMs, whose ends take orders. */
final class Pair implements AutoCloseable {
  static final String LOOPBACK = "127.0.0.1";

  private static final AtomicLong IDS = new AtomicLong();

  final Side client;
  final Side server;

  interface Step extends Serializable {
    void run(End end) throws Exception;
  }

  interface Question<T> extends Serializable {
    T ask(End end) throws Exception;
  }

  record Side(Jvm jvm, long id) {
    <T> Callable<T> start(Question<T> question) throws IOException {
      long end = id;
      return jvm.start(() -> question.ask(End.held(end)));
    }

    Callable<Boolean> begin(Step step) throws IOException {
      return start(end -> {
        step.run(end);
        return true;
      });
    }

    <T> T call(Question<T> question) throws Exception {
      return start(question).call();
    }

    void run(Step step) throws Exception {
      begin(step).call();
    }

    long counter(String path, String name) throws Exception {
      return jvm.call(() -> Agents.counter(path, name));
    }

    long moved(String name) throws Exception {
      return jvm.call(() -> Agents.moved(name));
    }
  }

  /** Not connected yet. */
  Pair(Jvm clients, Jvm servers) {
    client = new Side(clients, IDS.incrementAndGet());
    server = new Side(servers, IDS.incrementAndGet());
  }

  Pair connect(End.Api api, String host) throws Exception {
    int port = server.call(end -> end.listen(api, host, 0));
    client.run(end -> end.connect(api, host, port));
    server.run(End::accept);
    return this;
  }

  Pair connect() throws Exception {
    return connect(End.Api.SOCKET, LOOPBACK);
  }

  void both(Step atClient, Step atServer) throws Exception {
    Callable<Boolean> other = server.begin(atServer);
    client.run(atClient);
    other.call();
  }

  /** Enough round trips for the agent to offer the connection. */
  void chat() throws Exception {
    both(
        end -> {
          for (int i = 0; i < 70; i++) {
            end.send(8);
            end.expect(8);
          }
        },
        end -> {
          for (int i = 0; i < 70; i++) {
            end.expect(8);
            end.send(8);
          }
        });
  }

  /** Uses it until both directions have left TCP. */
  Pair move() throws Exception {
    long sent = client.moved("bytes_sent");
    long received = client.moved("bytes_received");
    Agents.until(() -> {
      chat();
      return client.moved("bytes_sent") > sent && client.moved("bytes_received") > received;
    });
    return this;
  }

  /** Uses it until the client has a reason to leave it on TCP. */
  Pair stay(String reason) throws Exception {
    long before = client.counter("tcp", "stayed_" + reason);
    long moved = client.moved("bytes_sent") + client.moved("bytes_received");
    Agents.until(() -> {
      chat();
      return client.counter("tcp", "stayed_" + reason) > before;
    });
    chat();
    assertThat(client.moved("bytes_sent") + client.moved("bytes_received")).isEqualTo(moved);
    return this;
  }

  @Override
  @SuppressWarnings("try")
  public void close() throws IOException {
    for (Side side : List.of(client, server)) {
      long id = side.id;
      try {
        if (ProcessHandle.of(side.jvm.pid()).isPresent()) {
          side.run(_ -> End.drop(id));
        }
      } catch (Exception e) {
        throw new IOException(e);
      }
    }
  }
}
