package io.verbs4j.channel;

import static io.verbs4j.Access.LOCAL_WRITE;
import static io.verbs4j.Access.READ_SINK;

import io.verbs4j.Feature;
import io.verbs4j.Limit;
import io.verbs4j.MemoryRegion;
import io.verbs4j.QueuePair;
import io.verbs4j.RdmaException;
import io.verbs4j.RemoteRegion;
import io.verbs4j.link.Block;
import io.verbs4j.link.CreditLedger;
import io.verbs4j.link.Cursor;
import io.verbs4j.link.Link;
import io.verbs4j.link.Outbox;
import io.verbs4j.link.work.Permits;
import java.io.IOException;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The calls of a channel that read, write and update the peer's memory. */
final class RemoteMemory {
  private static final int STAGE_BYTES = 256 << 10;
  private static final int CONCURRENT_TRANSFERS = 16;

  private final Driver driver;
  private final Link link;
  private final Outbox out;
  private final CreditLedger ledger;
  private final QueuePair pair;
  private final int longestRequest;
  private final Permits transfers;
  private final Permits stageTurn;
  private final Cursor cursor = new Cursor();
  // Registered memory through which unregistered buffers are copied. It holds nothing else.
  private @Nullable Block stage;

  RemoteMemory(Driver driver) {
    this.driver = driver;
    link = driver.link();
    out = link.out();
    ledger = link.ledger();
    pair = driver.queuePair();
    transfers = driver.newTurn(CONCURRENT_TRANSFERS);
    stageTurn = driver.newTurn(1);
    long limit = pair.device().info().limit(Limit.MESSAGE_BYTES);
    longestRequest = (int) Math.min(limit, 1 << 30);
  }

  void transfer(
      boolean read, MemoryRegion local, long offset, long length, RemoteRegion remote, long at)
      throws IOException {
    driver.checkRange(local, offset, length);
    long address = addressOf(remote, at, length);
    long deadline = driver.enter(transfers);
    try {
      run(read, local, offset, length, address, remote.key(), deadline);
    } finally {
      driver.leave(transfers);
    }
  }

  void transfer(boolean read, ByteBuffer local, RemoteRegion remote, long at) throws IOException {
    long address = addressOf(remote, at, local.remaining());
    long deadline = driver.enter(stageTurn);
    try {
      Block through = stage();
      cursor.over(local, local.position(), local.remaining());
      while (cursor.remaining() > 0) {
        int length = (int) Math.min(cursor.remaining(), STAGE_BYTES);
        if (!read) {
          cursor.copyTo(through, 0, length);
        }
        deadline =
            run(
                read,
                Objects.requireNonNull(through.region()),
                0,
                length,
                address,
                remote.key(),
                deadline);
        if (read) {
          cursor.copyFrom(through, 0, length);
        }
        address += length;
      }
      local.position(local.limit());
    } finally {
      cursor.clear();
      driver.leave(stageTurn);
    }
  }

  long update(RemoteRegion remote, long at, boolean swap, long first, long second)
      throws IOException {
    long address = addressOf(remote, at, Long.BYTES);
    if (address % Long.BYTES != 0) {
      throw new IllegalArgumentException("the word at offset " + at + " is not aligned to 8 bytes");
    }
    long deadline = driver.enter(stageTurn);
    try {
      MemoryRegion result = driver.regions().hasDeviceAtomics() ? stage().region() : null;
      while (!out.canPost()) {
        deadline = driver.awaitAlive(deadline);
      }
      boolean done = false;
      try {
        long old =
            result != null
                ? updateByDevice(result, remote, at, swap, first, second, deadline)
                : updateByPeer(address, remote.key(), swap, first, second, deadline);
        done = true;
        return old;
      } finally {
        if (!done) {
          driver.abandon();
        }
      }
    } finally {
      driver.leave(stageTurn);
    }
  }

  /**
   * Posts a read or write in as many requests as it takes. If this throws after a post, the caller
   * must abandon the connection.
   */
  private long post(
      boolean read, MemoryRegion local, long offset, long length, long address, int key, long until)
      throws IOException {
    for (long done = 0; done < length; ) {
      while (!out.canPost()) {
        until = driver.awaitAlive(until);
      }
      int piece = (int) Math.min(length - done, longestRequest);
      try {
        if (read) {
          pair.postRead(ledger.nextId(), local, offset + done, piece, address + done, key);
        } else {
          pair.postWrite(ledger.nextId(), local, offset + done, piece, address + done, key);
        }
      } catch (Error e) {
        throw ledger.cutShort(e);
      }
      ledger.markPosted();
      done += piece;
    }
    return until;
  }

  private long run(
      boolean read, MemoryRegion local, long offset, long length, long address, int key, long until)
      throws IOException {
    while (!out.canPost()) {
      until = driver.awaitAlive(until);
    }
    if (length == 0) {
      return until;
    }
    long before = ledger.nextId();
    boolean done = false;
    try {
      until = post(read, local, offset, length, address, key, until);
      long last = ledger.nextId();
      if (!read && !pair.device().info().has(Feature.COMPLETED_MEANS_PLACED)) {
        while (!link.tryProbe()) {
          until = driver.awaitAlive(until);
        }
        last = ledger.nextId();
      }
      until = awaitCompletion(last, until);
      done = true;
      return until;
    } finally {
      // A request that the queue pair refused, for a missing right, has changed nothing.
      if (!done && ledger.nextId() != before) {
        driver.abandon();
      }
    }
  }

  private long updateByDevice(
      MemoryRegion result,
      RemoteRegion remote,
      long at,
      boolean swap,
      long first,
      long second,
      long deadline)
      throws IOException {
    try {
      if (swap) {
        pair.postCompareAndSwap(ledger.nextId(), result, 0, remote, at, first, second);
      } else {
        pair.postFetchAndAdd(ledger.nextId(), result, 0, remote, at, first);
      }
    } catch (Error e) {
      throw ledger.cutShort(e);
    }
    ledger.markPosted();
    awaitCompletion(ledger.nextId(), deadline);
    return result.segment().get(ValueLayout.JAVA_LONG, 0);
  }

  private long updateByPeer(
      long address, int key, boolean swap, long first, long second, long deadline)
      throws IOException {
    link.updates().ask(address, key, swap, first, second);
    while (!link.updates().result().hasArrived()) {
      deadline = driver.awaitAlive(deadline);
    }
    if (!link.updates().result().isGranted()) {
      throw link.abort(
          new RdmaException(
              RdmaException.Reason.REQUEST_FAILED,
              "the peer refused an update: its key, range or right is wrong"));
    }
    return link.updates().result().value();
  }

  private long awaitCompletion(long requests, long deadline) throws IOException {
    driver.pollForCaller();
    while (!ledger.hasCompleted(requests)) {
      deadline = driver.awaitAlive(deadline);
    }
    return deadline;
  }

  private Block stage() throws RdmaException {
    if (stage == null) {
      stage = Block.of(driver.regions().allocate(STAGE_BYTES, LOCAL_WRITE, READ_SINK));
    }
    return stage;
  }

  private static long addressOf(RemoteRegion remote, long offset, long length) {
    return remote.address() + Objects.checkFromIndexSize(offset, length, remote.length());
  }
}
