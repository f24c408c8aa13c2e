package io.verbs4j.soak;

import static io.verbs4j.Access.REMOTE_READ;

import io.verbs4j.Attribute;
import io.verbs4j.Completion;
import io.verbs4j.CompletionQueue;
import io.verbs4j.Connection;
import io.verbs4j.ConnectionOptions;
import io.verbs4j.Device;
import io.verbs4j.Feature;
import io.verbs4j.Listener;
import io.verbs4j.MemoryRegion;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.QueuePair;
import io.verbs4j.RdmaException;
import io.verbs4j.RemoteRegion;
import io.verbs4j.shm.CorruptPeer;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.random.RandomGenerator;

/** Uses a shared-memory connection whose other end is a {@link CorruptPeer}. */
final class CorruptPeerRun {
  private static final int BYTES = 64 << 10;
  private static final int DEPTH = 8;
  private static final int STEPS = 40;

  private final RequestLog sends = new RequestLog();
  private final RequestLog receives = new RequestLog();

  private CorruptPeerRun() {}

  /** Only the granted region may change, and each request completes once. Tells how it ended. */
  static String feed(Listener door, RandomGenerator random)
      throws IOException, InterruptedException {
    Duration timeout = Watchdog.scaled(Watchdog.PATIENCE);
    Device victim = door.devices().getFirst();
    CorruptPeerRun ledgers = new CorruptPeerRun();
    try (ProtectionDomain domain = victim.newProtectionDomain();
        GuardedRegion granted = GuardedRegion.open(domain, BYTES);
        GuardedRegion readOnly = new GuardedRegion(domain, BYTES, REMOTE_READ);
        CompletionQueue completions = victim.newCompletionQueue(2 * DEPTH);
        CorruptPeer peer =
            new CorruptPeer(
                door.address(),
                List.of(granted.region.remote(), readOnly.region.remote()),
                random)) {
      readOnly.freeze();
      RdmaException end;
      try (QueuePair queuePair =
              domain
                  .queuePair()
                  .completions(completions)
                  .depth(DEPTH)
                  .require(Feature.ATOMICS)
                  .build();
          Connection _ =
              Objects.requireNonNull(door.await(timeout))
                  .startAccept(queuePair, ConnectionOptions.DEFAULT, timeout)) {
        peer.establish(queuePair.query().get(Attribute.SEND_SEQUENCE));
        for (int step = 0; step < STEPS && queuePair.failure() == null; step++) {
          ledgers.post(queuePair, granted.region, random);
          peer.misbehave();
          completions.poll(ledgers::take, DEPTH);
        }
        end = queuePair.failure();
      }
      completions.poll(ledgers::take, Integer.MAX_VALUE);
      ledgers.sends.checkSettled();
      ledgers.receives.checkSettled();
      return end == null ? "survived" : end.reason().name();
    }
  }

  /** The buffers end where the region does, so that an overrun meets the guard. */
  private void post(QueuePair queuePair, MemoryRegion region, RandomGenerator random) {
    int length = BYTES >> random.nextInt(14);
    if (receives.outstanding() < DEPTH) {
      queuePair.postReceive(receives.post(() -> {}), region, BYTES - length, length);
    }
    if (sends.outstanding() < DEPTH) {
      long id = sends.post(() -> {});
      RemoteRegion claimed = CorruptPeer.CLAIMED;
      switch (random.nextInt(4)) {
        case 0 -> queuePair.postSend(id, region, 0, length);
        case 1 -> queuePair.postWrite(id, region, 0, length, claimed, 0);
        case 2 -> queuePair.postRead(id, region, BYTES - length, length, claimed, 0);
        default -> queuePair.postFetchAndAdd(id, region, BYTES - 8, claimed, 0, 1);
      }
    }
  }

  private void take(Completion completion) {
    (completion.isReceive() ? receives : sends).complete(completion.id(), completion.isSuccess());
  }
}
