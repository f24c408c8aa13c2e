package io.verbs4j.examples;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.examples.support.ChildProcess;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class VerbsExamplesTest {
  private static final String PROVIDER = "verbs4j.provider";

  @ParameterizedTest
  @ValueSource(strings = {"shm", "iwarp", "roce"})
  void theStoreLosesNoUpdate(String provider) throws Exception {
    assertThat(output(provider, KeyValueStore.class))
        .containsExactly(
            "63 = 300", "127 = 300", "191 = 300", "255 = 0", "Served over " + provider);
  }

  @ParameterizedTest
  @CsvSource({"shm, 3000001", "iwarp, 3000001", "roce, 3000001", "iwarp, 0"})
  void aFileArrivesWhole(String provider, int size, @TempDir Path folder) throws Exception {
    byte[] bytes = new byte[size];
    new Random(1).nextBytes(bytes);
    Path source = Files.write(folder.resolve("source"), bytes);
    Path target = folder.resolve("target");

    assertThat(output(provider, FileTransfer.class, source.toString(), target.toString()))
        .endsWith("Copied over " + provider);
    assertThat(Files.mismatch(source, target)).isEqualTo(-1);
  }

  @Test
  void aTransferReportsEachTenth() throws Exception {
    assertThat(output("shm", FileTransfer.class))
        .hasSize(12)
        .startsWith("10%: 524288 of 5000000 bytes")
        .endsWith("100%: 5000000 of 5000000 bytes", "Copied over shm", "Identical");
  }

  @ParameterizedTest
  @ValueSource(strings = {"shm", "roce"})
  void bothEndsCountEveryTurn(String provider) throws Exception {
    String line = "Counted to 200 over " + provider;

    assertThat(output(provider, PingPongByHand.class)).containsExactly(line, line);
  }

  @Tag("long")
  @ParameterizedTest
  @ValueSource(strings = {"shm", "iwarp", "roce"})
  void aThousandClientsAreServedAndHalfOfThemKilled(String provider) throws Exception {
    assertThat(output(provider, ManyClients.class))
        .containsExactly(
            "1000 clients over " + provider,
            "Killed 500 of them",
            "The others got 50000 right replies",
            "Buffers leaked: 0");
  }

  private static List<String> output(String provider, Class<?> program, String... arguments)
      throws Exception {
    String before = System.setProperty(PROVIDER, provider);
    try (ChildProcess example = new ChildProcess(program, arguments)) {
      return example.awaitSuccess();
    } finally {
      if (before == null) {
        System.clearProperty(PROVIDER);
      } else {
        System.setProperty(PROVIDER, before);
      }
    }
  }
}
