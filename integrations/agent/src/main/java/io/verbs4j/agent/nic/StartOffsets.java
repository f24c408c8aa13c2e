package io.verbs4j.agent.nic;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.verbs4j.Access;
import io.verbs4j.MemoryRegion;
import io.verbs4j.RemoteRegion;
import io.verbs4j.agent.sockets.Carrier;
import io.verbs4j.agent.sockets.Reason;
import io.verbs4j.channel.ChannelOptions;
import io.verbs4j.channel.MessageChannel;
import io.verbs4j.support.Workers;
import java.io.IOException;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * A small region at each end, into which the peer writes the offset at which its TCP stream ends. A
 * remote write is known to have landed when it completes, and a NIC completes it while the peer's
 * program is paused.
 *
 * <pre>
 *  0 start   1 + the bytes that come over TCP
 *  8 check   its complement, since a NIC need not write a word at once
 * 16 ready   not 0 once the client has its carrier
 * </pre>
 */
final class StartOffsets {
  static final int ADDRESS_BYTES = RemoteRegion.ENCODED_BYTES;

  private static final int CHECK = 8;
  private static final int READY = 16;
  private static final ValueLayout.OfLong WORD = JAVA_LONG.withOrder(ByteOrder.LITTLE_ENDIAN);
  private static final int THREADS = 8;
  private static final Workers WRITERS = new Workers(Reason.LOG, "verbs4j-agent-move", THREADS);

  private final MessageChannel channel;
  private final MemoryRegion own;
  private @Nullable RemoteRegion peers;

  StartOffsets(MessageChannel channel) throws IOException {
    this.channel = channel;
    own = channel.allocate(READY + Long.BYTES, Access.LOCAL_WRITE, Access.REMOTE_WRITE);
  }

  byte[] address() {
    return own.remote().encode();
  }

  void pairWith(byte[] address) {
    peers = RemoteRegion.decode(address);
    // A write that times out fails the channel, which may be carrying the other direction.
    channel.setTimeout(ChannelOptions.DEFAULT.timeout());
  }

  void tellReady() throws IOException {
    write(ByteBuffer.allocate(Long.BYTES).putLong(0, -1), READY);
  }

  boolean isPeerReady() {
    return word(READY) != 0;
  }

  /** As {@link Carrier#inputStart}. */
  long start() {
    long start = word(0);
    return word(CHECK) == ~start ? start - 1 : Carrier.UNKNOWN;
  }

  /**
   * Writes the offset at which this end's TCP stream ends to the peer, and returns whether the
   * write completed. If not, the channel has failed: a peer that got the offset anyway finds the
   * failure, and its program gets a reset.
   */
  boolean announce(long tcpBytes) {
    ByteBuffer words =
        ByteBuffer.allocate(READY)
            .order(ByteOrder.LITTLE_ENDIAN)
            .putLong(tcpBytes + 1)
            .putLong(~(tcpBytes + 1))
            .flip();
    // Write on another thread: an interrupt of the program's thread would fail the channel.
    return CompletableFuture.supplyAsync(() -> hasWritten(words), WRITERS).join();
  }

  private boolean hasWritten(ByteBuffer words) {
    try {
      write(words, 0);
      return true;
    } catch (IOException _) {
      return false;
    }
  }

  private void write(ByteBuffer words, int offset) throws IOException {
    channel.writeRemote(words, Objects.requireNonNull(peers), offset);
  }

  private long word(int offset) {
    try {
      VarHandle.acquireFence();
      return own.segment().get(WORD, offset);
    } catch (IllegalStateException _) {
      // This end has closed the channel.
      return 0;
    }
  }
}
