package io.verbs4j.netty;

import io.netty.channel.EventLoop;
import io.verbs4j.RdmaException;
import io.verbs4j.link.connect.Circuit;
import io.verbs4j.link.connect.Dial;
import java.util.Objects;
import java.util.concurrent.RejectedExecutionException;
import org.jspecify.annotations.Nullable;

/** Passes the outcome of an attempt to connect to the event loop. */
record ConnectCallback(EventLoop loop, Listener listener) implements Dial.Outcome {
  /** Is called on the event loop, and takes ownership of the circuit. */
  interface Listener {
    void connected(Circuit circuit);

    void failed(Throwable cause);
  }

  @Override
  public void ended(@Nullable Circuit circuit, @Nullable Throwable failure) {
    try {
      loop.execute(() -> tellListener(circuit, failure));
    } catch (RejectedExecutionException shutDown) {
      if (circuit != null) {
        circuit.destroy();
      }
    }
  }

  private void tellListener(@Nullable Circuit circuit, @Nullable Throwable failure) {
    if (circuit != null) {
      listener.connected(circuit);
    } else if (failure instanceof RdmaException known) {
      listener.failed(SocketFailures.translate(known));
    } else {
      listener.failed(Objects.requireNonNull(failure));
    }
  }
}
