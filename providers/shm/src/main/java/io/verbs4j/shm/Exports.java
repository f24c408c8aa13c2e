package io.verbs4j.shm;

import static java.util.function.Predicate.not;

import io.verbs4j.linux.MemoryFile;
import io.verbs4j.soft.Region;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** The regions that the peer of one link may use directly, and their withdrawal. */
final class Exports {
  /** How far from its first choice a key's slot may be. */
  static final int PROBES = 8;

  // Tests lengthen this time, so as not to race it.
  static volatile long longestWaitNanos = 250_000_000;

  private static final int NO_SLOT = -1;
  private static final int GRANTED = -2;

  record Grant(Exports owner, int slot, Region region, SharedPages pages) {}

  private final AccessGate gate;
  private final PeerSocket socket;
  // A slot is filled under the queue lock. It is emptied under the lock of the grant's pages, once
  // its withdrawal is over: until then neither the slot nor the link's memory may be reused.
  private final AtomicReferenceArray<@Nullable Grant> grants =
      new AtomicReferenceArray<>(Layout.GRANT_SLOTS);
  private long lastGeneration;
  private volatile boolean everGranted;

  Exports(AccessGate gate, PeerSocket socket) {
    this.gate = gate;
    this.socket = socket;
  }

  static int slotFor(int key, int probe) {
    return ((key >>> 8) + probe) & (Layout.GRANT_SLOTS - 1);
  }

  /** Grants the peer direct access to the region, and tells whether it had that already. */
  boolean offer(Region region, int servedRights) {
    // A descriptor opens the whole allocation, whatever the rights, so other users get none.
    if (!(region.memory() instanceof SharedPages pages)
        || pages.file() == null
        || !socket.isSameUser()) {
      return false;
    }
    int slot = freeSlotFor(region);
    if (slot >= 0 && !gate.isAbandoned() && pages.lock.tryLock()) {
      try {
        grant(new Grant(this, slot, region, pages), servedRights);
      } finally {
        pages.lock.unlock();
      }
    }
    return slot == GRANTED;
  }

  /**
   * Revokes every grant of this link. On return, the peer cannot touch memory through any of them.
   */
  void revokeAll() {
    boolean any = false;
    for (int slot = 0; everGranted && slot < Layout.GRANT_SLOTS; slot++) {
      Grant grant = grants.get(slot);
      if (grant != null) {
        any = true;
        revoke(grant.pages, grant.region, grant::equals, this);
      }
    }
    if (any) {
      announceRevocation();
    }
  }

  /** Revokes every grant of a region. On return, no peer can touch memory through any of them. */
  static void revokeAllOf(Region region) {
    if (region.memory() instanceof SharedPages pages) {
      revoke(pages, region, _ -> true, null);
    }
  }

  private int freeSlotFor(Region region) {
    int free = NO_SLOT;
    for (int probe = PROBES - 1; probe >= 0; probe--) {
      int slot = slotFor(region.remoteKey(), probe);
      Grant grant = grants.get(slot);
      if (grant == null) {
        free = slot;
      } else if (grant.region == region) {
        return GRANTED;
      }
    }
    return free;
  }

  private void grant(Grant grant, int servedRights) {
    MemoryFile file = grant.pages.file();
    if (file == null) {
      return;
    }
    Region region = grant.region;
    long inFile = region.nativeAddress(region.address()) - grant.pages.segment().address();
    lastGeneration++;
    Imports.Terms terms =
        new Imports.Terms(
            grant.slot,
            lastGeneration,
            region.remoteKey(),
            region.rights() & servedRights,
            region.address(),
            region.length(),
            inFile);
    Message message = terms.toMessage();
    // Record the grant first, so that a full heap cannot leave the peer one that nobody would
    // withdraw.
    everGranted = true;
    grants.set(grant.slot, grant);
    grant.pages.grants.computeIfAbsent(region, _ -> new HashSet<>(0)).add(grant);
    gate.open(grant.slot, lastGeneration);
    if (!socket.send(message, file)) {
      gate.shut(grant.slot);
      forget(grant);
    }
  }

  private static void forget(Grant grant) {
    Set<Grant> ofRegion = grant.pages.grants.get(grant.region);
    if (ofRegion != null && ofRegion.remove(grant) && ofRegion.isEmpty()) {
      grant.pages.grants.remove(grant.region);
    }
    grant.owner.grants.set(grant.slot, null);
  }

  /**
   * Withdraws chosen grants of a region, and tells their peers, apart from one link's. They are
   * forgotten last, so that a second call finishes what a full heap has cut short.
   */
  private static void revoke(
      SharedPages pages, Region region, Predicate<Grant> chosen, @Nullable Exports untold) {
    pages.lock.lock();
    try {
      List<Grant> withdrawn =
          pages.grants.getOrDefault(region, Set.of()).stream().filter(chosen).toList();
      List<Long> abandoned = withdraw(withdrawn);
      if (!abandoned.isEmpty()) {
        List<Grant> all = pages.grants.values().stream().flatMap(Set::stream).toList();
        abandoned.addAll(withdraw(all.stream().filter(not(withdrawn::contains)).toList()));
        pages.detachPieces(abandoned);
        withdrawn = all;
      }
      withdrawn.stream()
          .map(Grant::owner)
          .distinct()
          .filter(owner -> !owner.equals(untold))
          .forEach(Exports::announceRevocation);
      withdrawn.forEach(Exports::forget);
    } finally {
      pages.lock.unlock();
    }
  }

  /** Returns the offsets of the pieces that stalled peers may still be using. */
  private static List<Long> withdraw(List<Grant> withdrawn) {
    List<Long> abandoned = new ArrayList<>(withdrawn.size());
    withdrawn.forEach(grant -> grant.owner.gate.shut(grant.slot));
    long deadline = System.nanoTime() + longestWaitNanos;
    for (Grant grant : withdrawn) {
      long offset =
          grant.owner.socket.peerHasLeft()
              ? AccessGate.CLEAR
              : grant.owner.gate.awaitClear(grant.slot, deadline);
      if (offset != AccessGate.CLEAR) {
        abandoned.add(offset);
      }
    }
    return abandoned;
  }

  private void announceRevocation() {
    socket.send(Message.of(Message.Type.REVOKED));
  }

  /** How many bytes the peer has read, or else written, by the direct path. */
  long bytesServed(boolean read) {
    return gate.counted(read);
  }
}
