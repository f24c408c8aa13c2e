package io.verbs4j.netty;

import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelOutboundBuffer;
import io.netty.channel.FileRegion;
import io.netty.channel.RecvByteBufAllocator;
import io.netty.channel.socket.SocketChannelConfig;
import io.verbs4j.CompletionQueue;
import io.verbs4j.RdmaException;
import io.verbs4j.link.Link;
import io.verbs4j.link.connect.VerbsLink;
import java.io.IOException;

/** A connected channel's reads and writes, on its event loop. */
@SuppressWarnings("deprecation") // Netty's own transports use RecvByteBufAllocator.Handle
final class Transfers {
  private final VerbsLink verbsLink;
  private final Link link;
  private final RdmaChannel channel;
  private final SocketChannelConfig config;
  private final Copier copier;
  private boolean writeBlocked;
  private boolean inTurn;
  private boolean polledSinceWrite;

  Transfers(RdmaChannel channel, VerbsLink verbsLink) {
    this.channel = channel;
    this.verbsLink = verbsLink;
    link = verbsLink.link();
    config = channel.config();
    copier = new Copier(link);
  }

  /** Whether writing is suspended until the loop next calls {@link #takeTurn}. */
  boolean isWriteBlocked() {
    return writeBlocked;
  }

  /** Polls the link, resumes suspended writes, and reads. */
  void takeTurn(Runnable flush, RecvByteBufAllocator.Handle reads) {
    link.poll();
    inTurn = true;
    polledSinceWrite = true;
    try {
      if (writeBlocked) {
        writeBlocked = false;
        flush.run();
      }
      if (shouldRead()) {
        read(reads);
      }
      if (shouldRead()) {
        channel.askForTurn();
      }
    } finally {
      inTurn = false;
    }
  }

  void write(ChannelOutboundBuffer messages) throws IOException {
    // Skip the poll if the loop has just polled: it may be a system call, which would delay a
    // reply.
    if (!inTurn && !polledSinceWrite && link.poll()) {
      channel.askForTurn();
    }
    polledSinceWrite = false;
    if (!link.takesData() && config.isAutoClose() && channel.wantsRead() && hasUnreadData()) {
      // Failing now would close the channel, and drop what the peer sent before it went.
      writeBlocked = true;
      channel.askForTurn();
      return;
    }
    // Without a limit, listeners that write more could keep the loop here for ever.
    int budget = messages.size() + config.getWriteSpinCount();
    Object message;
    // A listener of any message may close the channel or shut its output down.
    while (!channel.isOutputShutdown() && (message = messages.current()) != null) {
      if (budget == 0) {
        link.out().flush();
        writeBlocked = true;
        channel.askForTurn();
        return;
      }
      checkAlive();
      long written;
      boolean done;
      if (message instanceof ByteBuf buffer) {
        written = copier.write(buffer);
        done = !buffer.isReadable();
      } else {
        FileRegion region = (FileRegion) message;
        written = copier.write(region);
        done = region.transferred() >= region.count();
      }
      writeBlocked = !done && (copier.isFull() || written == 0);
      if (writeBlocked || (done && messages.size() == 1)) {
        link.out().flush();
      }
      if (written > 0) {
        messages.progress(written);
      }
      if (done) {
        budget--;
        link.markAccepted();
        messages.remove();
      } else if (writeBlocked) {
        if (!copier.isFull()) {
          channel.askForTurn();
        }
        return;
      }
    }
  }

  /** The link, for the close that takes it over. */
  VerbsLink verbsLink() {
    return verbsLink;
  }

  CompletionQueue waitable() {
    return verbsLink.waitable();
  }

  boolean isReadable() {
    return link.reader().isReadable();
  }

  void shutdownOutput() {
    link.finish();
  }

  long tickNanos() {
    return link.tickNanos();
  }

  /** Polls the link, and runs its timers. */
  void tick(long now) {
    link.poll();
    link.tick(now);
  }

  /** Frees the link at once, delivering nothing. */
  void destroy() {
    verbsLink.destroy();
  }

  /**
   * Throws if the link takes no more data. The pipeline is told too: a failed write closes the
   * channel, which readers must not take for the end of input.
   */
  private void checkAlive() throws RdmaException {
    try {
      link.checkTakesData();
    } catch (RdmaException e) {
      if (config.isAutoClose() && !link.reader().isAtEnd()) {
        channel.eventLoop().execute(() -> channel.pipeline().fireExceptionCaught(e));
      }
      throw e;
    }
  }

  private void read(RecvByteBufAllocator.Handle reads) {
    reads.reset(config);
    Throwable failure = null;
    ByteBuf buffer = null;
    int length = 0;
    try {
      do {
        buffer = reads.allocate(config.getAllocator());
        reads.attemptedBytesRead(buffer.writableBytes());
        length = copier.read(buffer);
        reads.lastBytesRead(length);
        if (length <= 0) {
          break;
        }
        reads.incMessagesRead(1);
        channel.consumeReadRequest();
        ByteBuf filled = buffer;
        buffer = null;
        channel.pipeline().fireChannelRead(filled);
      } while (reads.continueReading() && channel.hasInput());
    } catch (RdmaException | RuntimeException | OutOfMemoryError e) {
      failure = e;
    } finally {
      if (buffer != null) {
        buffer.release();
      }
    }
    reads.readComplete();
    channel.pipeline().fireChannelReadComplete();
    if (failure != null) {
      channel.pipeline().fireExceptionCaught(failure);
      close();
    } else if (length < 0 && !config.isAllowHalfClosure()) {
      close();
    } else if (length < 0) {
      channel.halfClosed();
    }
  }

  /**
   * Uses the unsafe's void promise, since the channel's would report a loss to the pipeline a
   * second time.
   */
  private void close() {
    channel.unsafe().close(channel.unsafe().voidPromise());
  }

  private boolean shouldRead() {
    return channel.hasInput() && (channel.wantsRead() || link.reader().isExhausted());
  }

  private boolean hasUnreadData() {
    return channel.hasInput() && !link.reader().isExhausted();
  }
}
