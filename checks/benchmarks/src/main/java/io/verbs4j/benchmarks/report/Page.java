package io.verbs4j.benchmarks.report;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;

/** A Markdown file with named parts that {@code bin/bench} writes. */
public record Page(Path file) {
  /** What is written under one name. */
  public sealed interface Part {}

  /** Text that stands between the marks {@code bench:NAME} and {@code /bench:NAME}. */
  public record Block(String markdown) implements Part {}

  /**
   * Lines of a table that several rows share, as cells. A mark would end the table, so each line
   * gets the name as its last cell.
   */
  public record Lines(List<List<String>> cells) implements Part {}

  /** Replaces the named part, and nothing else. */
  public void write(String name, Part part) throws IOException {
    List<String> lines = new ArrayList<>(Files.readAllLines(file));
    switch (part) {
      case Block block -> {
        String opening = "<!-- bench:" + name + " -->";
        String closing = "<!-- /bench:" + name + " -->";
        int start = find(lines, opening::equals, opening) + 1;
        lines.subList(start, find(lines, closing::equals, closing)).clear();
        lines.add(start, "\n" + block.markdown());
      }
      case Lines table -> {
        String lastCell = "| `" + name + "` |";
        Predicate<String> isOwn = line -> line.endsWith(lastCell);
        int start = find(lines, isOwn, "that ends with " + lastCell);
        lines.removeIf(isOwn);
        for (List<String> cells : table.cells().reversed()) {
          lines.add(start, "| " + String.join(" | ", cells) + " " + lastCell);
        }
      }
    }
    Files.write(file, lines);
  }

  private int find(List<String> lines, Predicate<String> wanted, String what) throws IOException {
    for (int i = 0; i < lines.size(); i++) {
      if (wanted.test(lines.get(i))) {
        return i;
      }
    }
    throw new IOException(file + " lacks a line " + what);
  }
}
