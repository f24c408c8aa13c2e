package io.verbs4j.benchmarks.ends;

import io.aeron.Aeron;
import io.aeron.ExclusivePublication;
import io.aeron.Image;
import io.aeron.Publication;
import io.aeron.Subscription;
import io.aeron.driver.MediaDriver;
import io.aeron.driver.ThreadingMode;
import io.aeron.logbuffer.BufferClaim;
import io.aeron.logbuffer.FragmentHandler;
import io.aeron.logbuffer.Header;
import org.agrona.DirectBuffer;
import org.agrona.concurrent.SleepingMillisIdleStrategy;

/** Messages of 8 bytes over Aeron IPC: exclusive publications, claimed in place. */
public final class AeronEnd extends End implements FragmentHandler {
  private static final int TO_SERVER = 1;
  private static final int TO_CLIENT = 2;

  private final BufferClaim claim = new BufferClaim();
  private final ExclusivePublication out;
  private final Image in;
  private long arrived;
  private long claimed;

  private AeronEnd(Aeron aeron) throws InterruptedException {
    out = aeron.addExclusivePublication("aeron:ipc", Setup.CLIENT ? TO_SERVER : TO_CLIENT);
    Subscription inbox = aeron.addSubscription("aeron:ipc", Setup.CLIENT ? TO_CLIENT : TO_SERVER);
    while (!out.isConnected() || inbox.hasNoImages()) {
      Thread.sleep(1);
    }
    in = inbox.imageAtIndex(0);
  }

  /** The server holds the media driver, which sleeps when idle since it has no CPU of its own. */
  public static void main(String[] args) throws Exception {
    if (Setup.SIZE != Long.BYTES) {
      throw new IllegalArgumentException("the Aeron end sends only 8 bytes");
    }
    String folder = Setup.text("SCRATCH") + "/aeron";
    if (!Setup.CLIENT) {
      MediaDriver.launch(
          new MediaDriver.Context()
              .aeronDirectoryName(folder)
              .threadingMode(ThreadingMode.SHARED)
              .sharedIdleStrategy(new SleepingMillisIdleStrategy(1))
              .termBufferSparseFile(false));
      Setup.answer(0);
    }
    Host.serve(new AeronEnd(Aeron.connect(new Aeron.Context().aeronDirectoryName(folder))));
  }

  @Override
  void send(int size) {
    long result;
    while ((result = out.tryClaim(Long.BYTES, claim)) < 0) {
      if (result != Publication.BACK_PRESSURED && result != Publication.ADMIN_ACTION) {
        throw new IllegalStateException(Publication.errorString(result));
      }
      Thread.onSpinWait();
    }
    claim.buffer().putLong(claim.offset(), 1);
    claim.commit();
  }

  @Override
  public void onFragment(DirectBuffer buffer, int offset, int length, Header header) {
    arrived += buffer.getLong(offset);
  }

  @Override
  void receive(int size) {
    claimed++;
    while (arrived < claimed) {
      in.poll(this, 1);
    }
  }

  @Override
  void consume(int size, int count) {
    claimed += count;
    while (arrived < claimed) {
      hangBackAfter(in.poll(this, STREAM_POLL));
    }
  }
}
