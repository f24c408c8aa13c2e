package io.verbs4j.soak;

import static io.verbs4j.Access.LOCAL_WRITE;
import static io.verbs4j.Access.REMOTE_READ;

import io.verbs4j.CompletionStatus;
import io.verbs4j.Connection;
import io.verbs4j.Device;
import io.verbs4j.Feature;
import io.verbs4j.Listener;
import io.verbs4j.MemoryRegion;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.QueuePair;
import io.verbs4j.RdmaException;
import io.verbs4j.RemoteRegion;
import io.verbs4j.SendBatch;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.SplittableRandom;

/** The ways in which a connected peer names memory that it may not use. */
enum ForbiddenAccess {
  GUESSED_KEY,
  REVOKED_KEY,
  FOREIGN_KEY,
  MISSING_RIGHT,
  OUT_OF_BOUNDS;

  private static final int BYTES = 4096;

  // A longer write may come in pieces, of which those within the region are the peer's to write.
  private static final int LONGEST = 256;

  private static final Set<CompletionStatus> STATUSES =
      Set.of(
          CompletionStatus.SUCCESS, CompletionStatus.REMOTE_ACCESS_ERROR, CompletionStatus.FLUSHED);

  /** Tries a random one on a new connection. It must fail, and neither change nor show a byte. */
  static ForbiddenAccess attempt(Device attacker, Listener door, SplittableRandom random)
      throws RdmaException, InterruptedException {
    ForbiddenAccess kind = values()[random.nextInt(values().length)];
    Device victim = door.devices().getFirst();
    boolean atomics = victim.info().has(Feature.ATOMICS);
    Feature[] needs = atomics ? new Feature[] {Feature.ATOMICS} : new Feature[0];
    try (ProtectionDomain domain = victim.newProtectionDomain();
        ProtectionDomain elsewhere = victim.newProtectionDomain();
        GuardedRegion granted = GuardedRegion.open(domain, BYTES);
        GuardedRegion target =
            kind == MISSING_RIGHT
                ? new GuardedRegion(domain, BYTES, LOCAL_WRITE, REMOTE_READ)
                : GuardedRegion.open(kind == FOREIGN_KEY ? elsewhere : domain, BYTES);
        GuardedRegion own = GuardedRegion.open(attacker.defaultDomain(), BYTES);
        QueuePair called = domain.queuePair().require(needs).build();
        QueuePair caller = attacker.defaultDomain().queuePair().require(needs).build()) {
      Payload.fill(target.slice(0, BYTES), random.nextLong());
      target.freeze();
      RemoteRegion named = target.region.remote();
      List<Connection> connections = LocalConnections.connect(caller, door, called);
      try (var _ = connections.get(0);
          var _ = connections.get(1)) {
        // Using a region has shm map it here, after which the victim no longer sees the requests.
        for (int uses = kind == FOREIGN_KEY ? 0 : random.nextInt(4); uses > 0; uses--) {
          caller.postRead(0, own.region, 0, 8, named, 0);
          Verdict.require(succeeds(caller), "a read with a good key failed");
        }
        if (kind == REVOKED_KEY) {
          target.revoke();
        }
        Payload.fill(own.slice(0, BYTES), random.nextLong());
        own.freeze();
        kind.strike(caller, own.region, named, granted.region.remote(), atomics, random);
      }
    }
    return kind;
  }

  private void strike(
      QueuePair caller,
      MemoryRegion own,
      RemoteRegion named,
      RemoteRegion granted,
      boolean atomics,
      SplittableRandom random)
      throws InterruptedException {
    int operation = random.nextInt(this == MISSING_RIGHT ? 1 : 0, atomics ? 3 : 2);
    int length = operation == 2 ? 8 : 16 + random.nextInt(LONGEST - 16);
    int key =
        this == GUESSED_KEY
            ? named.key() ^ (random.nextBoolean() ? 1 << random.nextInt(32) : random.nextInt() | 1)
            : named.key();
    long address = this == OUT_OF_BOUNDS ? outside(named, length, random) : named.address();
    SendBatch batch = caller.newSendBatch(2);
    switch (operation) {
      case 0 -> batch.read(0, address, key);
      case 1 -> batch.write(0, address, key);
      default -> batch.fetchAndAdd(0, address, key, 1);
    }
    // On iWARP a write completes before the peer has seen it, so the read behind it has to tell.
    batch.buffer(own, 0, length).read(1, granted, 0).buffer(own, 0, 8).post();
    boolean completesBlindly =
        operation == 1 && !caller.device().info().has(Feature.COMPLETED_MEANS_PLACED);
    Verdict.require(!succeeds(caller) || completesBlindly, "a trespass succeeded", this, operation);
    Verdict.require(!succeeds(caller), "a connection outlived a trespass", this, operation);
  }

  /** An aligned address from which the range overhangs, wraps around, or would after truncation. */
  private static long outside(RemoteRegion region, int length, SplittableRandom random) {
    long start = region.address();
    long[] choices = {
      start - 8,
      (start + BYTES - length + 8) & -8,
      start + BYTES,
      -8,
      Long.MAX_VALUE - 7,
      start + (1L << 32),
      start + Long.MIN_VALUE
    };
    return choices[random.nextInt(choices.length)];
  }

  private static boolean succeeds(QueuePair queuePair) throws InterruptedException {
    List<CompletionStatus> statuses = new ArrayList<>();
    int found =
        queuePair
            .sendCompletions()
            .await(
                completion -> statuses.add(completion.status()),
                1,
                Watchdog.scaled(Watchdog.PATIENCE));
    Verdict.require(found == 1, "a request never completed");
    Verdict.require(STATUSES.containsAll(statuses), "a refusal has the wrong status", statuses);
    return statuses.contains(CompletionStatus.SUCCESS);
  }
}
