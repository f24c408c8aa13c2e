package io.verbs4j.netty;

import io.netty.channel.EventLoop;
import io.verbs4j.RdmaException;
import io.verbs4j.link.connect.Dial;
import io.verbs4j.link.connect.VerbsLink;
import java.util.Objects;
import java.util.concurrent.RejectedExecutionException;
import org.jspecify.annotations.Nullable;

/** Passes the outcome of an attempt to connect to the event loop. */
record ConnectCallback(EventLoop loop, Listener listener) implements Dial.Outcome {
  /** Is called on the event loop, and takes ownership of the link. */
  interface Listener {
    void connected(VerbsLink verbsLink);

    void failed(Throwable cause);
  }

  @Override
  public void ended(@Nullable VerbsLink verbsLink, @Nullable Throwable failure) {
    try {
      loop.execute(() -> tellListener(verbsLink, failure));
    } catch (RejectedExecutionException shutDown) {
      if (verbsLink != null) {
        verbsLink.destroy();
      }
    }
  }

  private void tellListener(@Nullable VerbsLink verbsLink, @Nullable Throwable failure) {
    if (verbsLink != null) {
      listener.connected(verbsLink);
    } else if (failure instanceof RdmaException known) {
      listener.failed(SocketFailures.translate(known));
    } else {
      listener.failed(Objects.requireNonNull(failure));
    }
  }
}
