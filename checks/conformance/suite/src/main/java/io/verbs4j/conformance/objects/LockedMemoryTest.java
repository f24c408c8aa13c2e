package io.verbs4j.conformance.objects;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import io.verbs4j.Access;
import io.verbs4j.RdmaException;
import io.verbs4j.conformance.harness.Conformance;
import io.verbs4j.conformance.harness.End;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

class LockedMemoryTest extends Conformance {
  private static final long LIMIT = 4 << 20;
  private static final long CAP_IPC_LOCK = 1 << 14;

  @Test
  @Tag("F-3")
  void aRegionAboveTheLimitIsRefusedWithTheLimitTheRequestAndTheRemedy() throws Exception {
    assumeFalse(b.isSoftware(), "a software provider pins no memory");
    End limited =
        ends.victimBehind(
                (b.call(side -> isExempt()) ? "setpriv --bounding-set=-ipc_lock " : "")
                    + "prlimit --memlock="
                    + LIMIT)
            .end();
    assumeFalse(limited.isSoftware(), "no process can be started at the end that pins memory");

    limited.run(side -> {
      assertThatExceptionOfType(RdmaException.class)
          .isThrownBy(() -> side.domain().allocate(2 * LIMIT, Access.LOCAL_WRITE))
          .withMessageContainingAll("limit is " + LIMIT, 2 * LIMIT + " bytes", "ulimit -l")
          .matches(e -> e.reason() == RdmaException.Reason.OUT_OF_RESOURCES);
      assertThat(side.domain().allocate(LIMIT / 4, Access.LOCAL_WRITE).isOpen()).isTrue();
    });
  }

  private static boolean isExempt() throws IOException {
    return Files.readAllLines(Path.of("/proc/self/status"), UTF_8).stream()
        .filter(line -> line.startsWith("CapEff:"))
        .anyMatch(line -> (Long.parseLong(line.substring(7).strip(), 16) & CAP_IPC_LOCK) != 0);
  }
}
