package io.verbs4j.benchmarks.report;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** A Markdown file with parts that {@code bin/bench} writes, each between two marks. */
public record Page(Path file) {
  /** Replaces the named part, and nothing else. */
  public void write(String part, String markdown) throws IOException {
    String text = Files.readString(file);
    String opening = "<!-- bench:" + part + " -->\n";
    String closing = "<!-- /bench:" + part + " -->";
    int start = text.indexOf(opening);
    int end = text.indexOf(closing, start);
    if (start < 0 || end < 0) {
      throw new IOException(file + " lacks the lines " + opening.strip() + " and " + closing);
    }
    Files.writeString(
        file, text.substring(0, start) + opening + "\n" + markdown + "\n" + text.substring(end));
  }
}
