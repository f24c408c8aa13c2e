package io.verbs4j.conformance.harness;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayInputStream;
import java.io.OutputStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class FramesTest {
  @ParameterizedTest
  @ValueSource(strings = {"[0.003s][info][gc] Using Serial", "negative\377\377\377\377"})
  void strayTextEndsTheStream(String text) {
    Frames frames =
        new Frames(
            new ByteArrayInputStream(text.getBytes(ISO_8859_1)), OutputStream.nullOutputStream());

    assertThat(frames.readAll((_, _) -> {})).hasMessageContaining("other than frames");
  }
}
