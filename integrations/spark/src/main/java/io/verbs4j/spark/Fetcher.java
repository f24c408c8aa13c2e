package io.verbs4j.spark;

import io.verbs4j.SendBatch;
import io.verbs4j.link.CreditLedger;
import io.verbs4j.link.Frames;
import io.verbs4j.link.Link;
import io.verbs4j.link.connect.VerbsLink;
import io.verbs4j.link.work.Deadlines;
import java.io.IOException;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.List;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** Runs fetches on one connection: asks where the data is, and reads it in batches. */
final class Fetcher implements AutoCloseable {
  /**
   * A posted read or, with no slice, the end of a block. It is done once {@code requests} requests
   * have completed.
   */
  private record Step(long requests, ChunkPool.@Nullable Slice slice) {}

  private final VerbsLink verbsLink;
  private final Link link;
  private final ShuffleConnection connection;
  private final ChunkPool sinks;
  private final Duration timeout;
  private final SendBatch batch;
  private final ByteBuffer outgoing = ByteBuffer.allocate(Messages.LONGEST);
  private final ArrayDeque<Step> steps = new ArrayDeque<>();

  Fetcher(VerbsLink verbsLink, ChunkPool sinks, Duration timeout) {
    this.verbsLink = verbsLink;
    this.sinks = sinks;
    this.timeout = timeout;
    link = verbsLink.link();
    connection = new ShuffleConnection(link);
    batch = verbsLink.queuePair().newSendBatch(Frames.DEPTH);
  }

  /**
   * Runs a fetch to its end. Throws only if the connection has failed, and the caller must then
   * close this.
   */
  void run(Fetch fetch) throws IOException, InterruptedException {
    Messages.LocateRequest request;
    do {
      request = fetch.request();
      connection.send(Messages.write(request, outgoing.clear()));
      ByteBuffer answer;
      while ((answer = connection.tryReceive()) == null) {
        long frames = link.ledger().arrived();
        await(() -> link.ledger().arrived() > frames);
      }
      try {
        read(Messages.readAnswer(answer, request), fetch);
      } catch (Messages.Refusal e) {
        fetch.fail(e);
      }
    } while (!request.blocks().isEmpty());
  }

  private void read(List<Messages.Extent> extents, Fetch fetch)
      throws IOException, InterruptedException {
    CreditLedger ledger = link.ledger();
    for (Messages.Extent extent : extents) {
      for (int done = 0; done < extent.length(); ) {
        // The link may post nothing of its own while reads are staged.
        while (batch.size() == 0 ? !link.out().canPost() : !ledger.hasPlace()) {
          advance(fetch);
        }
        int wanted = extent.length() - done;
        ChunkPool.Slice slice =
            steps.isEmpty() ? sinks.take(wanted, timeout) : sinks.tryTake(wanted, false);
        if (slice == null) {
          advance(fetch);
          continue;
        }
        steps.add(new Step(ledger.nextId() + 1, slice));
        batch
            .read(ledger.nextId(), extent.address() + done, extent.key())
            .buffer(slice.region(), slice.offset, slice.length());
        ledger.markPosted();
        done += slice.length();
      }
      if (extent.endsBlock()) {
        steps.add(new Step(0, null));
      }
    }
    while (!steps.isEmpty()) {
      advance(fetch);
    }
  }

  /**
   * Posts the staged reads, and waits for the oldest step or, if there is none, for room in the
   * send queue.
   */
  private void advance(Fetch fetch) throws IOException, InterruptedException {
    if (batch.size() > 0) {
      batch.post();
    }
    await(() -> steps.isEmpty() ? link.ledger().hasPlace() : isFirstStepDone());
    while (!steps.isEmpty() && isFirstStepDone()) {
      ChunkPool.Slice slice = steps.removeFirst().slice;
      if (slice != null) {
        fetch.add(slice);
      } else {
        fetch.endBlock();
      }
    }
  }

  private boolean isFirstStepDone() {
    return link.ledger().hasCompleted(steps.getFirst().requests);
  }

  private void await(BooleanSupplier condition) throws IOException, InterruptedException {
    if (!verbsLink.await(
        () -> condition.getAsBoolean() || !link.isAlive(), Deadlines.deadline(timeout))) {
      throw new SocketTimeoutException("no answer within " + timeout.toSeconds() + " s");
    }
    link.checkAlive();
  }

  @Override
  public void close() {
    // Destroy the link first, so that no posted read touches the slices.
    verbsLink.destroy();
    for (Step step = steps.poll(); step != null; step = steps.poll()) {
      if (step.slice != null) {
        step.slice.release();
      }
    }
  }
}
