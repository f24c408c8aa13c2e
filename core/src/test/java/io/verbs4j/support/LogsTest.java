package io.verbs4j.support;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.logging.Logger;
import org.junit.jupiter.api.Test;

class LogsTest {
  @Test
  void aLoggerThatThrowsDoesNotBreakItsCaller() {
    List<String> offered = new ArrayList<>();
    Logger backend = Logger.getLogger(getClass().getName());
    backend.setFilter(entry -> {
      offered.add(entry.getSourceClassName() + ": " + entry.getMessage());
      throw new OutOfMemoryError("in the logger");
    });
    System.Logger log = Logs.named(backend.getName());

    log.log(System.Logger.Level.WARNING, "plain");
    log.log(System.Logger.Level.ERROR, "with a cause", new IllegalStateException());

    assertThat(offered)
        .containsExactly(backend.getName() + ": plain", backend.getName() + ": with a cause");
  }
}
