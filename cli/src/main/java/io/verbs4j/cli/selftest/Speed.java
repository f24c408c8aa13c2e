package io.verbs4j.cli.selftest;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.verbs4j.cli.perf.PerfCommand;
import io.verbs4j.cli.support.Listening;
import io.verbs4j.cli.support.OneLineErrors;
import io.verbs4j.conformance.harness.Arrangement;
import io.verbs4j.conformance.harness.Ends;
import io.verbs4j.conformance.harness.Side;
import io.verbs4j.conformance.harness.Task;
import io.verbs4j.support.HostPort;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalInt;
import picocli.CommandLine;

/** The speed test: a short run of {@code verbs4j perf}, with its server at the listening end. */
final class Speed {
  static final String NAME = "speed";

  private static final List<String> RUN =
      List.of("send-lat", "write-bw", "read-bw", "--duration", "300ms", "--warmup", "300ms");

  private Speed() {}

  /** Returns what {@code perf --json} prints. */
  static List<JsonNode> measure(Arrangement arrangement) throws Exception {
    try (Ends ends = arrangement.open()) {
      InetSocketAddress server = ends.b().call(Speed::serve);
      String lines =
          ends.a()
              .call(side ->
                  perf(
                      side, new StringWriter(), RUN, "--json", "--connect", HostPort.text(server)));
      List<JsonNode> figures = new ArrayList<>();
      ObjectMapper json = new ObjectMapper();
      for (String line : lines.lines().toList()) {
        figures.add(json.readTree(line));
      }
      return figures;
    }
  }

  private static InetSocketAddress serve(Side side) throws Exception {
    StringWriter out = new StringWriter();
    String address = HostPort.text(side.anyPort());
    Task<String> server =
        Task.start(side, () -> perf(side, out, List.of("--server"), "--bind", address));
    side.until("perf to listen", () -> server.isDone() || out.toString().contains("\n"));
    OptionalInt port = Listening.portIn(out.toString().strip());
    if (port.isEmpty()) {
      throw new IOException("perf did not listen: " + server.get());
    }
    return new InetSocketAddress(side.address(), port.getAsInt());
  }

  private static String perf(Side side, StringWriter out, List<String> first, String... more)
      throws IOException {
    List<String> words = new ArrayList<>(first);
    words.addAll(List.of(more));
    words.addAll(List.of("--provider", side.options().providers().getFirst()));
    StringWriter err = new StringWriter();
    int status =
        OneLineErrors.on(new CommandLine(PerfCommand.class))
            .setOut(new PrintWriter(out, true))
            .setErr(new PrintWriter(err, true))
            .execute(words.toArray(String[]::new));
    if (status != 0) {
      throw new IOException(err.toString().strip());
    }
    return out.toString();
  }
}
