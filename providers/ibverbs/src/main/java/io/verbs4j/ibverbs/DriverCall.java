package io.verbs4j.ibverbs;

import java.lang.foreign.MemorySegment;

/** A driver's function that posts or polls. Calling it allocates nothing. */
final class DriverCall {
  private final MemorySegment function;
  private final boolean critical;

  DriverCall(Adapter adapter, Field operation) {
    function = operation.function(adapter.context);
    // mlx5 posts and polls in user space, under spin locks. Another driver may make a system call,
    // as rxe and siw do to ring their doorbells, and a collection would have to wait for that.
    critical = adapter.mlx5;
  }

  int call(long a, long b, long c) {
    return (int)
        (critical ? Native.callCritical(function, a, b, c) : Native.call(function, a, b, c));
  }
}
