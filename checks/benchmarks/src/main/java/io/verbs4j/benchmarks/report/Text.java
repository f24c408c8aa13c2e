package io.verbs4j.benchmarks.report;

import java.math.BigDecimal;
import java.math.MathContext;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;

/** Numbers and Markdown tables. */
public final class Text {
  private static final MathContext DIGITS = new MathContext(3);
  private static final List<String> UNITS = List.of(" ns", " µs", " ms", " s");

  private Text() {}

  /** Three significant digits. */
  public static String digits(double value) {
    return BigDecimal.valueOf(value).round(DIGITS).stripTrailingZeros().toPlainString();
  }

  /** In the unit that suits it. */
  public static String time(double nanos) {
    int unit = Math.clamp((int) (Math.log10(nanos) / 3), 0, UNITS.size() - 1);
    return digits(nanos / Math.pow(1000, unit)) + UNITS.get(unit);
  }

  /** The rate of so many bytes in so long. */
  public static String bandwidth(int bytes, double nanos) {
    return digits(bytes / nanos) + " GB/s";
  }

  /** Lines up the columns, so that a terminal can show it too, and leaves out empty ones. */
  public static String table(List<String> headings, List<List<String>> body) {
    List<List<String>> lines = new ArrayList<>(body);
    lines.addAll(0, List.of(headings, Collections.nCopies(headings.size(), "---")));
    int[] widths =
        IntStream.range(0, headings.size())
            .map(column -> width(body, column) == 0 ? 0 : width(lines, column))
            .toArray();
    StringBuilder table = new StringBuilder();
    for (List<String> line : lines) {
      for (int column = 0; column < widths.length; column++) {
        if (widths[column] > 0) {
          table.append(("| %-" + widths[column] + "s ").formatted(cell(line, column)));
        }
      }
      table.append("|\n");
    }
    return table.toString();
  }

  private static int width(List<List<String>> lines, int column) {
    return lines.stream().mapToInt(line -> cell(line, column).length()).max().orElse(0);
  }

  private static String cell(List<String> line, int column) {
    return column < line.size() ? line.get(column) : "";
  }
}
