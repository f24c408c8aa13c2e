package io.verbs4j.cli.doctor;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import io.verbs4j.ProviderInfo;
import io.verbs4j.Rdma;
import io.verbs4j.cli.support.CommandFailure;
import io.verbs4j.cli.support.ProviderOption;
import io.verbs4j.cli.support.Words;
import io.verbs4j.support.Text;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** {@code verbs4j doctor}. */
@Command(
    name = "doctor",
    description = {
      "Check the JDK, the limits and each provider, and print the remedy for each finding.",
      "It fails if no provider works, or if one that was named does not."
    },
    footer = {"  verbs4j doctor", "  verbs4j doctor --provider iwarp --json"})
public final class DoctorCommand implements Callable<Integer> {
  private static final String ROW = "%-8s %-15s %s%n";

  @Spec CommandSpec spec;
  @Mixin ProviderOption provider;

  @Option(names = "--json", description = "Print one JSON object a line.")
  boolean json;

  DoctorCommand() {}

  @Override
  public Integer call() throws InterruptedException {
    Host host = new Host(Path.of("/"));
    List<String> named = provider.chosen();
    print(JvmChecks.jdk());
    print(JvmChecks.nativeAccess());
    print(JvmChecks.processors(host));
    if (host.isLinux()) {
      KernelChecks kernel = new KernelChecks(host, named.contains("roce"));
      print(
          Finding.ok(
              "kernel",
              System.getProperty("os.version") + (host.isContainer() ? ", in a container" : "")));
      print(JvmChecks.library(host, "libibverbs"));
      print(JvmChecks.library(host, "librdmacm"));
      print(kernel.deviceFiles());
      print(kernel.lockedMemory());
      print(kernel.descriptors());
      print(kernel.socketBuffers());
      print(kernel.rocePort());
      new RoceNicCheck(host).findings(named.contains("roce")).forEach(this::print);
    }
    List<ProviderInfo> providers =
        named.isEmpty() ? Rdma.providers() : named.stream().map(Rdma::provider).toList();
    List<String> broken = new ArrayList<>();
    for (ProviderInfo next : providers) {
      if (!ProviderCheck.works(next, !named.isEmpty(), host, this::print)) {
        broken.add(next.name());
      }
    }
    if (named.isEmpty() ? broken.size() == providers.size() : !broken.isEmpty()) {
      throw new CommandFailure(
          named.isEmpty() ? "no provider works" : "not working: " + String.join(", ", broken));
    }
    return 0;
  }

  private void print(Finding finding) {
    PrintWriter out = spec.commandLine().getOut();
    String level = Words.of(finding.level());
    if (json) {
      out.println(
          JsonNodeFactory.instance
              .objectNode()
              .put("check", finding.check())
              .put("level", level)
              .put("detail", finding.detail())
              .put("remedy", finding.remedy()));
      return;
    }
    out.printf(ROW, level, finding.check(), Text.escaped(finding.detail()));
    if (finding.remedy() != null) {
      out.printf(ROW, "", "", "remedy: " + finding.remedy());
    }
  }
}
