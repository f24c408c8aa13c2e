package io.verbs4j.benchmarks.ends;

import io.verbs4j.Access;
import io.verbs4j.Allocation;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.Rdma;
import java.util.HashMap;
import java.util.Map;

/** Makes regions with remote rights and closes them. */
public final class Registering {
  private static final Access[] RIGHTS = {
    Access.LOCAL_WRITE, Access.REMOTE_READ, Access.REMOTE_WRITE
  };

  private Registering() {}

  /** Each region has new memory if {@code ALLOCATES} is set. */
  public static void main(String[] args) throws Exception {
    ProtectionDomain domain = Rdma.open(Setup.devices()).newProtectionDomain();
    boolean allocates = Setup.flag("ALLOCATES");
    Map<Integer, Allocation> existing = new HashMap<>();
    Host.serve((size, count) -> {
      Allocation memory = existing.get(size);
      if (memory == null) {
        memory = Rdma.allocate(size);
        existing.put(size, memory);
      }
      for (int i = 0; i < count; i++) {
        (allocates ? domain.allocate(size, RIGHTS) : domain.register(memory, RIGHTS)).close();
      }
    });
  }
}
