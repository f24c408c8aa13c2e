package io.verbs4j.ibverbs;

import io.verbs4j.harness.CCompiler;
import java.io.IOException;
import java.nio.file.Path;

/** Compiles C against the system's rdma-core. Outside CI, a machine that cannot skips the test. */
final class Gcc {
  private Gcc() {}

  static void assumeInstalled() {
    CCompiler.needsHeaders(
        "libibverbs-dev and librdmacm-dev", "infiniband/verbs.h", "rdma/rdma_cma.h");
  }

  static Path sharedLibrary(String name, String... arguments)
      throws IOException, InterruptedException {
    assumeInstalled();
    return CCompiler.sharedLibrary(name, arguments);
  }
}
