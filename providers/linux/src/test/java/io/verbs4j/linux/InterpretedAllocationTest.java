package io.verbs4j.linux;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Objects;
import java.util.UUID;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

/** A doorbell may ring too rarely to be compiled, so it cannot count on escape analysis. */
@EnabledOnOs(OS.LINUX)
class InterpretedAllocationTest {
  @Test
  void doorbellsAllocateNothingEvenInTheInterpreter() throws Exception {
    assertThat(Checks.runJava(Ring.class, "-Xint", "--enable-native-access=ALL-UNNAMED"))
        .isEqualTo("done");
  }

  static final class Ring {
    private Ring() {}

    public static void main(String[] args) throws Throwable {
      String name = "verbs4j-test-" + UUID.randomUUID();
      byte[] message = new byte[64];
      Runnable fence = Objects.requireNonNullElse(Checks.awaitFence(), () -> {});
      try (UnixSocket listener = UnixSocket.listen(name, 1);
          UnixSocket client = UnixSocket.connect(name);
          UnixSocket server = listener.accept();
          Poller poller = new Poller()) {
        poller.register(server.descriptor(), fence);
        Checks.assertAllocatesNothing(() -> {
          client.send(message, message.length, -1);
          poller.wakeup();
          poller.await(-1);
          server.receive(message);
          server.receive(message);
          server.send(message, 1, -1); // Nobody reads these, so this direction fills up.
        });
      }
      System.out.println("done");
    }
  }
}
