package io.verbs4j.benchmarks.report;

import static java.util.stream.Collectors.groupingBy;

import io.verbs4j.benchmarks.conductor.Round;
import io.verbs4j.support.Sizes;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;

/** Bandwidth against message size, both on logarithmic scales, as SVG. */
public final class Plot {
  private static final int LEFT = 64;
  private static final int RIGHT = 540;
  private static final int TOP = 40;
  private static final int BOTTOM = 310;
  private static final int LARGEST_SIZE = 4 << 20;
  private static final int LOWEST_DECADE = -3;
  private static final int HIGHEST_DECADE = 2;
  // Okabe and Ito's colours, which stay distinct for colour-blind readers.
  private static final List<String> COLOURS = List.of("#0072b2", "#56b4e9", "#d55e00", "#009e73");

  private Plot() {}

  /** A line for each contender, in the placement that was seen at the most sizes. */
  public static String svg(List<String> contenders, List<Round> all, List<Integer> sizes) {
    List<Rounds> points =
        Collections.max(
            Tables.bySize(all, sizes).stream().collect(groupingBy(Rounds::placement)).values(),
            Comparator.comparingInt(List::size));
    StringBuilder svg =
        new StringBuilder(
            """
            <svg xmlns="http://www.w3.org/2000/svg" width="760" height="345" \
            font-family="sans-serif" font-size="12">
            <rect width="100%" height="100%" fill="white"/>
            """);
    String title = "GB/s of a stream, by message size (CPUs " + points.getFirst().where() + ")";
    svg.append(text(LEFT, TOP - 18, "start", "black", title));
    for (int decade = LOWEST_DECADE; decade <= HIGHEST_DECADE; decade++) {
      double tick = Math.pow(10, decade);
      svg.append("<path d=\"M%s %sH%s\" stroke=\"#ddd\"/>\n".formatted(LEFT, y(tick), RIGHT));
      svg.append(text(LEFT - 8, y(tick) + 4, "end", "black", Text.digits(tick)));
    }
    for (int size = 1; size <= LARGEST_SIZE; size *= 16) {
      svg.append(text(x(size), BOTTOM + 18, "middle", "black", Sizes.text(size)));
    }
    for (int number = 0; number < contenders.size(); number++) {
      String name = contenders.get(number);
      String colour = COLOURS.get(number % COLOURS.size());
      svg.append(text(RIGHT + 20, TOP + 20 * number, "start", colour, name));
      svg.append("<polyline fill=\"none\" stroke=\"%s\" stroke-width=\"2\"".formatted(colour));
      List<String> line =
          points.stream().map(p -> x(p.size()) + "," + y(p.size() / p.median(name))).toList();
      svg.append(" points=\"%s\"/>\n".formatted(String.join(" ", line)));
    }
    return svg.append("</svg>\n").toString();
  }

  private static long x(int size) {
    return Math.round(LEFT + (RIGHT - LEFT) * Math.log(size) / Math.log(LARGEST_SIZE));
  }

  private static long y(double value) {
    double share = (Math.log10(value) - LOWEST_DECADE) / (HIGHEST_DECADE - LOWEST_DECADE);
    return Math.round(BOTTOM - (BOTTOM - TOP) * share);
  }

  private static String text(long x, long y, String anchor, String colour, String words) {
    return "<text x=\"%s\" y=\"%s\" text-anchor=\"%s\" fill=\"%s\">%s</text>\n"
        .formatted(x, y, anchor, colour, words.replace("`", ""));
  }
}
