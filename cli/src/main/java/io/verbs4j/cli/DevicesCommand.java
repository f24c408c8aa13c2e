package io.verbs4j.cli;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.verbs4j.DeviceInfo;
import io.verbs4j.Limit;
import io.verbs4j.ProviderInfo;
import io.verbs4j.Rdma;
import io.verbs4j.cli.support.ProviderOption;
import io.verbs4j.cli.support.Words;
import java.io.PrintWriter;
import java.util.List;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(
    name = "devices",
    description = "List each device's transport, features and limits, and why a provider has none.",
    footer = {"  verbs4j devices", "  verbs4j devices --provider shm --json"})
final class DevicesCommand implements Runnable {
  private static final int WIDTH = 100;

  @Spec CommandSpec spec;
  @Mixin ProviderOption provider;

  @Option(names = "--json", description = "Print one JSON array, with an object for each provider.")
  boolean json;

  @Override
  public void run() {
    PrintWriter out = spec.commandLine().getOut();
    List<ProviderInfo> providers =
        provider.named().isEmpty()
            ? Rdma.providers()
            : provider.named().stream().map(Rdma::provider).toList();
    if (json) {
      ArrayNode all = JsonNodeFactory.instance.arrayNode();
      providers.forEach(found -> describe(found, all.addObject()));
      out.println(all.toPrettyString());
    } else {
      providers.forEach(found -> print(found, out));
    }
  }

  private static void describe(ProviderInfo provider, ObjectNode json) {
    json.put("provider", provider.name()).put("available", !provider.devices().isEmpty());
    provider.problems().forEach(json.putArray("problems")::add);
    ArrayNode devices = json.putArray("devices");
    for (DeviceInfo device : provider.devices()) {
      ObjectNode entry =
          devices
              .addObject()
              .put("name", device.name())
              .put("transport", Words.of(device.transport()))
              .put("hardware", device.isHardware())
              .put("driver", device.driver())
              .put("firmware", device.firmware())
              .put("ports", device.portCount());
      device.driverNotes().forEach(entry.putArray("driver_notes")::add);
      features(device).forEach(entry.putArray("features")::add);
      ObjectNode limits = entry.putObject("limits");
      for (Limit limit : Limit.values()) {
        limits.put(Words.of(limit), device.limit(limit));
      }
    }
  }

  private static void print(ProviderInfo provider, PrintWriter out) {
    for (DeviceInfo device : provider.devices()) {
      out.println(provider.name() + ": device " + device.name());
      out.println(
          "  transport  %s, in %s"
              .formatted(
                  Words.of(device.transport()), device.isHardware() ? "hardware" : "software"));
      if (!device.driverNotes().isEmpty()) {
        out.println(
            "  driver     "
                + device.driver()
                + ": "
                + String.join("\n             - ", device.driverNotes()));
      }
      if (!device.firmware().isEmpty()) {
        out.println("  firmware   " + device.firmware());
      }
      out.println("  ports      " + device.portCount());
      printWrapped("features", features(device), out);
      printWrapped(
          "limits",
          Stream.of(Limit.values()).map(l -> Words.of(l) + "=" + amount(device.limit(l))).toList(),
          out);
    }
    String state = provider.devices().isEmpty() ? ": unavailable: " : ": ";
    provider.problems().forEach(problem -> out.println(provider.name() + state + problem));
  }

  private static String amount(long limit) {
    return limit == Long.MAX_VALUE ? "unlimited" : String.valueOf(limit);
  }

  private static List<String> features(DeviceInfo device) {
    return device.features().stream().sorted().map(Words::of).toList();
  }

  private static void printWrapped(String label, List<String> words, PrintWriter out) {
    StringBuilder line = new StringBuilder("  %-10s".formatted(label));
    int indent = line.length();
    for (String word : words) {
      if (line.length() + 1 + word.length() > WIDTH) {
        out.println(line);
        line = new StringBuilder(" ".repeat(indent));
      }
      line.append(' ').append(word);
    }
    out.println(line);
  }
}
