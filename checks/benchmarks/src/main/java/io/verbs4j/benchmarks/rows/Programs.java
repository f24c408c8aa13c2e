package io.verbs4j.benchmarks.rows;

import io.verbs4j.benchmarks.conductor.Contender;
import io.verbs4j.benchmarks.conductor.Program;
import io.verbs4j.benchmarks.ends.AeronEnd;
import io.verbs4j.benchmarks.ends.VerbsEnd;
import java.util.List;
import java.util.Objects;

/** The contenders that several rows share, each with its best settings. */
public final class Programs {
  static final int MIB = 1 << 20;
  static final String PLAIN = "verbs4j";
  static final String SINGLE_THREADED = "verbs4j, `singleThreaded()`";
  static final String UCX = "UCX";
  static final Contender COPY = Program.limit("copy").withNoServer().named("memory copy");
  static final Contender AERON =
      Program.java(
              AeronEnd.class,
              "--add-opens=java.base/jdk.internal.misc=ALL-UNNAMED",
              "-Dagrona.disable.bounds.checks=true",
              "-Daeron.pre.touch.mapped.memory=true")
          .named("Aeron");

  private Programs() {}

  /** The folder that has UCX's {@code bin}, {@code include} and {@code lib}. */
  public static String ucxHome() {
    return Objects.requireNonNullElse(System.getenv("VERBS4J_BENCH_UCX"), "/usr");
  }

  static Program verbs(String provider) {
    return Program.java(VerbsEnd.class).with("PROVIDER", provider);
  }

  static Program writes(String provider) {
    return verbs(provider).with("OPERATION", "WRITE");
  }

  /** On transports such as {@code sm} or {@code tcp}. Its TCP listens on loopback only. */
  static Program ucx(String transports) {
    String lib = ucxHome() + "/lib";
    List<String> flags =
        List.of("-I" + ucxHome() + "/include", "-L" + lib, "-Wl,-rpath," + lib, "-lucp");
    return Program.of(context -> List.of(context.program("ucx", "gcc", flags)))
        .withVariable("UCX_TLS", transports)
        .withVariable("UCX_NET_DEVICES", "lo")
        .with("OUTSTANDING", 32);
  }
}
