package io.verbs4j.conformance.data;

import static io.verbs4j.Access.LOCAL_WRITE;
import static io.verbs4j.Access.REMOTE_ATOMIC;
import static io.verbs4j.Access.REMOTE_READ;
import static io.verbs4j.Access.REMOTE_WRITE;
import static io.verbs4j.Access.WINDOW_BIND;

import io.verbs4j.Access;
import io.verbs4j.Feature;
import io.verbs4j.MemoryRegion;
import io.verbs4j.MemoryWindow;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.Rdma;
import io.verbs4j.RemoteRegion;
import io.verbs4j.conformance.harness.Side;
import java.lang.foreign.Arena;
import java.util.Set;
import java.util.stream.Stream;

/** The ways to open memory to a peer, which a provider may serve by different paths. */
enum Exposure {
  ALLOCATED,
  /** A part of an allocation that starts within a page. */
  SLICE,
  BORROWED,
  WINDOW_1(Feature.WINDOWS_TYPE_1),
  WINDOW_2(Feature.WINDOWS_TYPE_2);

  /** The name of the region whose bytes the peer reaches, from its first. */
  static final String TARGET = "target";

  private static final long BIND_ID = 8_000_000;

  private final Feature feature;

  Exposure() {
    this(null);
  }

  Exposure(Feature feature) {
    this.feature = feature;
  }

  Feature[] features() {
    return Stream.ofNullable(feature).toArray(Feature[]::new);
  }

  /** Opens zeroed memory to every remote operation. A window is bound by the main queue pair. */
  RemoteRegion open(Side side, int size) throws Exception {
    return open(side, size, Set.of(REMOTE_READ, REMOTE_WRITE, REMOTE_ATOMIC));
  }

  RemoteRegion open(Side side, int size, Set<Access> remote) throws Exception {
    ProtectionDomain domain = side.domain();
    Access[] rights = Stream.concat(Stream.of(LOCAL_WRITE), remote.stream()).toArray(Access[]::new);
    MemoryRegion region =
        switch (this) {
          case ALLOCATED -> domain.allocate(size, rights);
          case SLICE -> domain.register(side.own(Rdma.allocate(size + 8192L)), 4168, size, rights);
          case BORROWED -> domain.registerBorrowed(Arena.ofAuto().allocate(size, 8), rights);
          case WINDOW_1, WINDOW_2 -> domain.allocate(size, LOCAL_WRITE, WINDOW_BIND);
        };
    side.put(TARGET, region);
    if (feature == null) {
      return region.remote();
    }
    MemoryWindow window =
        side.put(
            domain.newWindow(this == WINDOW_1 ? MemoryWindow.Type.ONE : MemoryWindow.Type.TWO));
    side.queuePair().newSendBatch(1).bind(BIND_ID, window, region, 0, size, remote).post();
    side.sent(BIND_ID);
    return window.remote();
  }

  static MemoryRegion target(Side side) {
    return side.region(TARGET);
  }
}
