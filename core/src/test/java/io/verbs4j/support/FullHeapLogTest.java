package io.verbs4j.support;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.devices.DeferredStartup;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

/** A class of the JDK whose first use meets a full heap stays broken for the whole program. */
class FullHeapLogTest {
  /** Has the library report with more and more room, and then logs for itself. */
  static final class Hoarder {
    private static final Object[] hoard = new Object[2];

    public static void main(String[] args) {
      DeferredStartup.finish();
      System.Logger log = Logs.named("io.verbs4j");
      Throwable cause = new IllegalStateException();
      String text = Threads.class.getName();
      for (int spare = 0; spare < 20_000; spare = 2 * spare + 24) {
        hoard[0] = new byte[spare];
        for (int size = 1 << 16; size > 0; ) {
          try {
            Object[] more = new Object[size];
            more[0] = hoard[1];
            hoard[1] = more;
          } catch (OutOfMemoryError e) {
            size /= 16;
          }
        }
        hoard[0] = null;
        try {
          Threads.report(log, text, cause);
        } catch (OutOfMemoryError e) {
          // Finding the method may need memory too.
        }
        hoard[1] = null;
      }
      System.getLogger("program").log(System.Logger.Level.WARNING, "the program's own", cause);
      Threads.report(log, "the library's own", cause);
    }

    private Hoarder() {}
  }

  @Test
  void aReportOnAFullHeapLeavesLoggingWhole() throws Exception {
    Process hoarder =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-Xmx16m",
                "-XX:+UseSerialGC",
                "-XX:-UseTLAB",
                "-cp",
                System.getProperty("java.class.path"),
                Hoarder.class.getName())
            .redirectErrorStream(true)
            .start();

    assertThat(hoarder.inputReader().readAllAsString())
        .contains("the program's own", "the library's own");
    assertThat(hoarder.waitFor()).isZero();
  }
}
