package io.verbs4j.via;

import static io.verbs4j.via.Descriptor.STATUS_OP_RDMA_READ;
import static io.verbs4j.via.Descriptor.STATUS_OP_REMOTE_RDMA_WRITE;
import static io.verbs4j.via.Descriptor.STATUS_RDMA_PROT_ERROR;

import io.verbs4j.MemoryRegion;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Translates a peer's memory handles into verbs keys, and answers the peer's requests for our keys.
 *
 * <p>A handle outlives changes to its attributes and a key does not, so the two cannot be the same.
 * The first access to a region asks for its key; later ones are one-sided. An access that the
 * cached grant does not cover asks again, so a refusal is known before any byte moves.
 */
final class RemoteKeys {
  private static final int CACHED = 256;
  private static final int ALL = -1;

  private record KeyRequest(boolean read, int handle, long address, int length) {}

  private record Grant(int handle, int key, long base, long size) {}

  private final ViConnection link;
  private final @Nullable Grant[] cache = new Grant[2 * CACHED];
  private @Nullable PostedDescriptor asking;
  private @Nullable KeyRequest asked;
  private boolean hasGranted;
  private int revoked;

  RemoteKeys(ViConnection link) {
    this.link = link;
  }

  /** Gives a descriptor its cached key. If there is none, asks the peer and returns false. */
  boolean find(PostedDescriptor work) {
    Grant grant = cache[place(work.remoteHandle, work.isRead())];
    if (grant != null
        && grant.handle == work.remoteHandle
        && Region.spans(grant.base, grant.size, work.remoteAddress, work.length)) {
      work.key = grant.key;
      work.hasKey = true;
    } else if (asking == null && link.hasCredit()) {
      asking = work;
      link.outgoingRing().set(Descriptor.I64, link.nextPayload(), work.remoteAddress);
      link.send(Packet.ASK | (work.isRead() ? Packet.READ : 0), work.remoteHandle, work.length, 8);
    }
    return work.hasKey;
  }

  /**
   * Whether a key request for this descriptor is unanswered. It must stay unfinished until then,
   * since the answer is applied to it.
   */
  boolean isAskingFor(PostedDescriptor work) {
    return asking == work;
  }

  /** Notes that a region's old keys may be invalid. The peer is told before any later message. */
  void revoke(int handle) {
    if (hasGranted) {
      revoked = revoked == 0 || revoked == handle ? handle : ALL;
    }
  }

  void consume(int type, MemorySegment ring, long at, int payload) {
    int kind = Packet.kind(type);
    int word = Packet.word(ring, at);
    long first = ring.get(Descriptor.I64, at + Packet.HEADER_BYTES);
    PostedDescriptor work = asking;
    if (kind == Packet.ASK && payload == 8 && asked == null) {
      asked = new KeyRequest((type & Packet.READ) != 0, word, first, Packet.length(ring, at));
    } else if (kind == Packet.GRANT && payload == 16 && work != null) {
      long size = ring.get(Descriptor.I64, at + Packet.HEADER_BYTES + 8);
      cache[place(work.remoteHandle, work.isRead())] =
          new Grant(work.remoteHandle, word, first, size);
      asking = null;
    } else if (kind == Packet.REFUSE && work != null) {
      work.fault = STATUS_RDMA_PROT_ERROR;
      asking = null;
    } else if (kind == Packet.REVOKE && word == ALL) {
      Arrays.fill(cache, null);
    } else if (kind == Packet.REVOKE) {
      cache[place(word, false)] = null;
      cache[place(word, true)] = null;
    } else {
      link.violated("an unexpected packet of kind " + kind);
    }
  }

  /**
   * Sends a pending revocation and the answer to the peer's key request, as far as credits allow.
   */
  void answer() {
    if (revoked != 0 && link.hasCredit()) {
      link.send(Packet.REVOKE, revoked, 0, 0);
      revoked = 0;
    }
    if (asked != null && link.hasCredit()) {
      decide(asked);
      asked = null;
    }
  }

  private void decide(KeyRequest access) {
    ViHandle vi = link.vi;
    boolean enabled =
        access.read ? vi.attributes().enableRdmaRead() : vi.attributes().enableRdmaWrite();
    Region region = vi.findRegion(access.handle);
    MemoryRegion remote = region == null ? null : region.remote(access.read);
    if (enabled
        && region != null
        && remote != null
        && region.isUsableBy(link.tag)
        && region.contains(access.address, access.length)) {
      MemorySegment ring = link.outgoingRing();
      ring.set(Descriptor.I64, link.nextPayload(), region.base);
      ring.set(Descriptor.I64, link.nextPayload() + 8, region.size);
      link.send(Packet.GRANT, remote.remoteKey(), 0, 16);
      hasGranted = true;
      return;
    }
    link.send(Packet.REFUSE, 0, 0, 0);
    vi.raise(
        access.read ? ErrorDescriptor.Code.RDMAR_PROT : ErrorDescriptor.Code.RDMAW_PROT,
        null,
        access.read ? STATUS_OP_RDMA_READ : STATUS_OP_REMOTE_RDMA_WRITE,
        enabled
            ? "the peer named a wrong handle or range, or memory without the tag or the right"
            : "the VI does not enable the peer's " + (access.read ? "reads" : "writes"));
  }

  private static int place(int handle, boolean read) {
    return 2 * (handle & (CACHED - 1)) + (read ? 1 : 0);
  }
}
