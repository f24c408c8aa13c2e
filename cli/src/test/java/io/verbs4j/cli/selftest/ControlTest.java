package io.verbs4j.cli.selftest;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.verbs4j.cli.selftest.Control.Kind;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.util.concurrent.Callable;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class ControlTest {
  private static final Duration LIMIT = Duration.ofSeconds(20);

  private final ByteArrayOutputStream sent = new ByteArrayOutputStream();
  private volatile UnaryOperator<byte[]> path = UnaryOperator.identity();
  private Socket near;
  private Socket far;

  /** What the client writes is recorded, and passes through {@link #path}. */
  private final class Tapped extends Socket {
    @Override
    public OutputStream getOutputStream() throws IOException {
      OutputStream real = super.getOutputStream();
      return new ByteArrayOutputStream() {
        @Override
        public void flush() throws IOException {
          writeTo(sent);
          real.write(path.apply(toByteArray()));
          reset();
        }
      };
    }
  }

  @BeforeEach
  void connect() throws IOException {
    try (ServerSocket listener = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      near = new Tapped();
      near.connect(listener.getLocalSocketAddress());
      far = listener.accept();
    }
  }

  @AfterEach
  void close() throws IOException {
    near.close();
    far.close();
  }

  private static <T> Future<T> meanwhile(Callable<T> work) {
    FutureTask<T> task = new FutureTask<>(work);
    Thread.ofPlatform().daemon().start(task);
    return task;
  }

  private Future<Control> server() {
    return meanwhile(() -> Control.open(far, "right", true, LIMIT));
  }

  private Control client(String secret) throws IOException {
    return Control.open(near, secret, false, LIMIT);
  }

  @Test
  void aWrongSecretIsRefused() {
    Future<Control> server = server();

    assertThatThrownBy(() -> client("wrong")).hasMessage("it refused the secret");
    assertThatThrownBy(server::get).hasRootCauseMessage("it does not know the secret");
  }

  @Test
  void aServerThatDoesNotKnowTheSecretIsRefused() throws IOException {
    far.getOutputStream().write("verbs4j selftest 1\n".getBytes(UTF_8));
    far.getOutputStream().write(new byte[16 + 32]);

    assertThatThrownBy(() -> client("right")).hasMessage("it does not know the secret");
  }

  @Test
  void aRecordedProofOpensNoOtherConnection() throws Exception {
    Future<Control> first = server();
    client("right");
    first.get();
    byte[] recorded = sent.toByteArray();
    close();
    connect();

    OutputStream out = near.getOutputStream();
    out.write(recorded);
    out.flush();

    assertThatThrownBy(server()::get).hasRootCauseMessage("it does not know the secret");
  }

  @Test
  void aSilentPeerIsDropped() {
    assertThatThrownBy(() -> Control.open(far, "right", true, Duration.ofMillis(100)))
        .hasMessage("it did not answer in time");
    assertThat(far.isClosed()).isTrue();
  }

  @Test
  void aMessageThatWasChangedIsRefused() throws Exception {
    Future<Control> server = server();
    Control client = client("right");
    path =
        bytes -> {
          bytes[14] ^= 1;
          return bytes;
        };

    client.send(Kind.JOB, 1, "a step");

    assertThatThrownBy(server.get()::receive).hasMessage("a message was changed on its way");
  }

  @Test
  void aMessageThatIsRepeatedIsRefused() throws Exception {
    Future<Control> server = server();
    Control client = client("right");
    sent.reset();
    client.send(Kind.JOB, 1, "a step");
    byte[] first = sent.toByteArray();
    path = _ -> first;

    client.send(Kind.JOB, 2, "another");

    assertThat(server.get().receive().text()).isEqualTo("a step");
    assertThatThrownBy(server.get()::receive).hasMessage("a message was changed on its way");
  }

  @Test
  void bothEndsRefuseAnotherBuild() throws Exception {
    Future<Control> server = server();
    Future<Integer> agreed = meanwhile(() -> server.get().agree("old", 1));

    assertThatThrownBy(() -> client("right").agree("new", 1))
        .hasMessage("both hosts need the same jar: this one has new, and the other old");
    assertThatThrownBy(agreed::get).hasMessageContaining("both hosts need the same jar");
  }

  @Test
  void theSlowerHostSetsThePace() throws Exception {
    Future<Control> server = server();
    Future<Integer> agreed = meanwhile(() -> server.get().agree("same", 20));

    assertThat(client("right").agree("same", 1)).isEqualTo(agreed.get()).isEqualTo(20);
  }
}
