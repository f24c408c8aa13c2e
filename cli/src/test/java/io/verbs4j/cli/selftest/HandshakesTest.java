package io.verbs4j.cli.selftest;

import static org.assertj.core.api.Assertions.assertThat;

import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(30)
class HandshakesTest {
  @Test
  void idleStrangersDoNotKeepTheClientOut() throws Exception {
    InetAddress loopback = InetAddress.getLoopbackAddress();
    List<String> complaints = new CopyOnWriteArrayList<>();
    List<Socket> sockets = new ArrayList<>();
    try (ServerSocket listener = new ServerSocket(0, 2 * Handshakes.MOST, loopback)) {
      FutureTask<Control> server =
          new FutureTask<>(
              new Handshakes(listener, "right", Duration.ofHours(1), complaints::add)::awaitProof);
      Thread.ofPlatform().daemon().start(server);
      for (int i = 0; i <= Handshakes.MOST; i++) {
        sockets.add(new Socket(loopback, listener.getLocalPort()));
      }

      try (Control client =
              Control.open(sockets.getLast(), "right", false, Duration.ofSeconds(20));
          Control served = server.get()) {
        client.send(Control.Kind.HELLO, 0, "hello");
        assertThat(served.receive().text()).isEqualTo("hello");
      }

      assertThat(complaints).singleElement().asString().endsWith("too many others are waiting");
      for (Socket stranger : sockets.subList(0, Handshakes.MOST)) {
        stranger.setSoTimeout(10_000);
        assertThat(stranger.getInputStream().readAllBytes())
            .as("up to its end")
            .hasSizeLessThan(64);
      }
    } finally {
      sockets.forEach(Control::closeQuietly);
    }
  }
}
