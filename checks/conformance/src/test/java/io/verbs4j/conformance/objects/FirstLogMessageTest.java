package io.verbs4j.conformance.objects;

import io.verbs4j.support.Logs;
import java.io.FileInputStream;
import java.io.IOException;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.List;
import java.util.logging.Logger;
import org.junit.jupiter.api.Test;

class FirstLogMessageTest {
  public static void main(String[] args) throws IOException {
    System.Logger log = Logs.named("io.verbs4j");
    System.Logger.Level level = System.Logger.Level.WARNING;
    List<FileInputStream> hoard = new ArrayList<>();
    try {
      while (hoard.size() < 1000) {
        hoard.add(new FileInputStream("/dev/null"));
      }
      throw new AssertionError("the descriptors did not run out");
    } catch (IOException _) {
      log.log(level, "no descriptor is free");
    }
    for (FileInputStream file : hoard) {
      file.close();
    }

    var _ = ZoneId.of("Europe/Paris").getRules();
    if (!log.isLoggable(level) || Logger.getLogger("").getHandlers().length == 0) {
      throw new AssertionError("logging is broken");
    }
  }

  @Test
  void withNoDescriptorFreeItLeavesLoggingAndDatesWorking() throws Exception {
    Child.run(256, FirstLogMessageTest.class);
  }
}
