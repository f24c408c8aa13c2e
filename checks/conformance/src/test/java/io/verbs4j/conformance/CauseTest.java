package io.verbs4j.conformance;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.verbs4j.Connection;
import io.verbs4j.Device;
import io.verbs4j.DeviceOptions;
import io.verbs4j.Listener;
import io.verbs4j.Rdma;
import io.verbs4j.RdmaException;
import io.verbs4j.RdmaException.Reason;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.util.concurrent.Callable;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A failure's message is one short line that gives the cause and the peer. */
class CauseTest {
  private static final Duration PATIENCE = Duration.ofSeconds(20);
  private static final InetAddress LOOPBACK = InetAddress.getLoopbackAddress();
  private static final DeviceOptions USUAL =
      DeviceOptions.DEFAULT.withProviders("shm", "ibverbs", "iwarp");

  @Test
  void nothingListens() throws IOException {
    try (Socket holder = new Socket()) {
      holder.bind(new InetSocketAddress(LOOPBACK, 0));

      RdmaException failure = failureOfConnect(holder.getLocalPort(), PATIENCE);

      assertThat(failure)
          .hasMessage(
              "nothing listens at 127.0.0.1:%s; start the server first", holder.getLocalPort());
      assertThat(failure.reason()).isEqualTo(Reason.NO_LISTENER);
      assertThat(failure.getSuppressed())
          .extracting(detail -> detail.getMessage().split(":", 2)[0])
          .containsExactly("shm0", "ibverbs", "iwarp0");
    }
  }

  static Stream<Arguments> answers() {
    return Stream.of(
        Arguments.of("HTTP/1.1 400 Bad Request\r\n\r\n", "it is an HTTP server"),
        Arguments.of("SSH-2.0-OpenSSH_9.2\r\n", "it is an SSH server"),
        Arguments.of("\025\003\003\000\002\002\012", "it is a TLS server"),
        Arguments.of("6.06" + "\0".repeat(12), "it is a perftest server"),
        Arguments.of("\033[2J\nhi", "answered '\\x{1b}[2J\\x{a}hi'"),
        Arguments.of("", "closed the TCP connection without answering"));
  }

  @ParameterizedTest(name = "{1}")
  @MethodSource("answers")
  void thePeerSpeaksAnotherProtocol(String answer, String expected) throws Exception {
    try (ServerSocket server = new ServerSocket(0, 1, LOOPBACK)) {
      Future<?> answering =
          inBackground(() -> {
            try (Socket caller = server.accept()) {
              int _ = caller.getInputStream().read(new byte[1024]);
              caller.getOutputStream().write(answer.getBytes(ISO_8859_1));
              return caller;
            }
          });

      assertThat(failureOfConnect(server.getLocalPort(), PATIENCE).getMessage())
          .contains("127.0.0.1:" + server.getLocalPort(), expected)
          .hasSizeLessThan(200);
      answering.get();
    }
  }

  /** Most HTTP servers wait for the end of a line, which iWARP's request does not have. */
  @Test
  void thePeerTakesTheConnectionAndStaysSilent() throws IOException {
    try (ServerSocket server = new ServerSocket(0, 1, LOOPBACK)) {
      RdmaException failure = failureOfConnect(server.getLocalPort(), Duration.ofSeconds(1));

      assertThat(failure.reason()).isEqualTo(Reason.TIMED_OUT);
      assertThat(failure.getMessage())
          .startsWith("127.0.0.1:" + server.getLocalPort() + " took the TCP connection")
          .contains("HTTP")
          .hasSizeLessThan(200);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"shm", "iwarp", "roce"})
  void eachEndKnowsWhoDisconnected(String provider) throws Exception {
    try (Device device = Rdma.open(DeviceOptions.DEFAULT.withProviders(provider))) {
      Listener listener = device.listen(new InetSocketAddress(LOOPBACK, 0));
      Future<Connection> accepting =
          inBackground(() ->
              listener.take(PATIENCE).accept(device.defaultDomain().queuePair().build(), PATIENCE));
      Connection client =
          device.defaultDomain().queuePair().build().connect(listener.address(), PATIENCE);
      Connection server = accepting.get();

      client.disconnect();

      assertThat(server.awaitDisconnect(PATIENCE)).isTrue();
      assertThat(client.queuePair().failure())
          .hasMessage(
              "the connection with 127.0.0.1:%s ended: this end disconnected",
              listener.address().getPort());
      assertThat(server.queuePair().failure())
          .hasMessage(
              "the connection with 127.0.0.1:%s ended: the peer disconnected",
              server.route().destination().getPort());
    }
  }

  private static RdmaException failureOfConnect(int port, Duration timeout) {
    InetSocketAddress server = new InetSocketAddress(LOOPBACK, port);
    return catchThrowableOfType(
        RdmaException.class,
        () ->
            Rdma.connect(
                server,
                USUAL,
                timeout,
                (device, share) ->
                    device.defaultDomain().queuePair().build().connect(server, share)));
  }

  private static <T> Future<T> inBackground(Callable<T> task) {
    FutureTask<T> future = new FutureTask<>(task);
    Thread.ofPlatform().daemon().start(future);
    return future;
  }
}
