package io.verbs4j.shm;

import io.verbs4j.Access;
import io.verbs4j.linux.ErrnoException;
import io.verbs4j.linux.MemoryFile;
import io.verbs4j.linux.Pages;
import io.verbs4j.soft.Region;
import io.verbs4j.support.Headroom;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** The peer's regions that are mapped here. Guarded by the queue lock. */
final class Imports {
  private static final int MODIFYING = Access.REMOTE_WRITE.code() | Access.REMOTE_ATOMIC.code();
  // Peers decide how many regions are mapped here, and new connections need mappings too.
  private static final int MOST_PERCENT_OF_MAPPINGS = 50;

  /** What a target says of a grant. */
  record Terms(
      int slot,
      long generation,
      int key,
      int rights,
      long address,
      long length,
      long offsetInFile) {
    static Terms read(ByteBuffer body) {
      return new Terms(
          body.getInt(),
          body.getLong(),
          body.getInt(),
          body.getInt(),
          body.getLong(),
          body.getLong(),
          body.getLong());
    }

    Message toMessage() {
      Message message = Message.of(Message.Type.GRANT);
      message.body().putInt(slot).putLong(generation).putInt(key).putInt(rights);
      message.body().putLong(address).putLong(length).putLong(offsetInFile);
      return message;
    }
  }

  record Mapping(Terms terms, long start, long bytes) {
    long nativeAddress(long remoteAddress) {
      return start + terms.offsetInFile + (remoteAddress - terms.address);
    }
  }

  private final AccessGate gate;
  private final @Nullable Mapping[] mappings = new Mapping[Layout.GRANT_SLOTS];

  Imports(AccessGate gate) {
    this.gate = gate;
  }

  /** The mapping that allows the whole access, if any. */
  @Nullable Mapping find(int key, long address, int length, int right) {
    for (int probe = 0; probe < Exports.PROBES; probe++) {
      Mapping mapping = mappings[Exports.slotFor(key, probe)];
      if (mapping != null && mapping.terms.key == key) {
        Terms terms = mapping.terms;
        return (terms.rights & right) != 0
                && Region.within(address - terms.address, length, terms.length)
            ? mapping
            : null;
      }
    }
    return null;
  }

  /** Whether one piece from this address may be used. If so, {@link #leave} must follow. */
  boolean enter(Mapping mapping, long nativeAddress) {
    if (gate.enter(mapping.terms.slot, mapping.terms.generation, nativeAddress - mapping.start)) {
      return true;
    }
    dropRevoked();
    return false;
  }

  /**
   * Ends an access. Returns false if the owner gave up waiting, so that the access may have had no
   * effect.
   */
  boolean leave() {
    if (gate.leave()) {
      return true;
    }
    dropAll();
    return false;
  }

  /** Counts a read or a write that has succeeded, for the counters of the peer. */
  void count(boolean read, int bytes) {
    gate.count(read, bytes);
  }

  /** Maps a grant. One that is stale, invalid or too much for this process is ignored. */
  void add(Terms terms, MemoryFile file) {
    dropRevoked();
    if (!Region.within(terms.slot, 1, Layout.GRANT_SLOTS)
        || !Region.within(terms.offsetInFile, terms.length, file.size())
        || terms.length == 0
        || terms.generation == 0
        || mappings[terms.slot] != null
        || !gate.holds(terms.slot, terms.generation)
        || !Headroom.MAPPINGS.isBelowPercent(MOST_PERCENT_OF_MAPPINGS)) {
      return;
    }
    try {
      long bytes = Pages.roundUp(terms.offsetInFile + terms.length);
      mappings[terms.slot] =
          new Mapping(terms, Pages.map(file, bytes, 1, (terms.rights & MODIFYING) != 0), bytes);
    } catch (ErrnoException | IllegalArgumentException e) {
      Faults.LOG.log(System.Logger.Level.DEBUG, "a peer's region goes without the direct path", e);
    }
  }

  void dropRevoked() {
    for (Mapping mapping : mappings) {
      if (mapping != null && !gate.holds(mapping.terms.slot, mapping.terms.generation)) {
        drop(mapping);
      }
    }
  }

  void dropAll() {
    for (Mapping mapping : mappings) {
      if (mapping != null) {
        drop(mapping);
      }
    }
  }

  private void drop(Mapping mapping) {
    mappings[mapping.terms.slot] = null;
    Pages.unmap(mapping.start, mapping.bytes);
  }
}
