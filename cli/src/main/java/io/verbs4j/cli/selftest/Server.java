package io.verbs4j.cli.selftest;

import io.verbs4j.channel.SharedSecret;
import io.verbs4j.cli.selftest.Control.Kind;
import io.verbs4j.cli.selftest.Control.Message;
import io.verbs4j.cli.support.CommandFailure;
import io.verbs4j.conformance.harness.Checks;
import io.verbs4j.support.HostPort;
import java.io.IOException;
import java.io.PrintWriter;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.time.Duration;
import java.util.HexFormat;
import java.util.function.Consumer;

/** Runs the listening end for the first client that proves a new secret, and for no other. */
final class Server {
  private final Choice choice;
  private final int slowdown;
  private final PrintWriter out;
  private final Consumer<String> complaints;

  Server(Choice choice, int slowdown, PrintWriter out, Consumer<String> complaints) {
    this.choice = choice;
    this.slowdown = slowdown;
    this.out = out;
    this.complaints = complaints;
  }

  /** Returns when the client has finished, whatever its checks found. */
  void serve(InetSocketAddress address) throws IOException {
    try (LocalJvm end = new LocalJvm()) {
      String options = clientOptions(end);
      try (Control control = awaitClient(address, options)) {
        control.agree(Build.id(), slowdown);
        control.send(Kind.CHOICE, 0, choice.inPair(control.ownAddress()).encode());
        relay(control, end);
      }
    }
    out.println("The client has finished, and has the report.");
  }

  /**
   * The options that a client needs for a device with the same transport as the one named here. A
   * wrong name is reported now, on the server.
   */
  private String clientOptions(LocalJvm end) {
    if (!choice.namesAnything()) {
      return "";
    }
    try {
      String provider =
          choice.resolveAt(end, Supervisor.CHECK_LIMIT.multipliedBy(slowdown)).provider();
      // A client chooses a kernel's device by default.
      return provider.equals(Choice.KERNEL) ? "" : " --provider " + provider;
    } catch (IllegalArgumentException mistake) {
      throw mistake;
    } catch (Exception | AssertionError e) {
      throw new CommandFailure(Checks.explain(e), e);
    }
  }

  private Control awaitClient(InetSocketAddress address, String options) throws IOException {
    String secret = HexFormat.of().formatHex(SharedSecret.challenge());
    try (ServerSocket listener = new ServerSocket()) {
      try {
        listener.bind(address);
      } catch (IOException e) {
        throw new CommandFailure(
            "cannot listen on " + HostPort.text(address) + ": " + e.getMessage(), e);
      }
      InetSocketAddress bound =
          new InetSocketAddress(address.getAddress(), listener.getLocalPort());
      out.println("listening on " + HostPort.text(bound) + " (for one run)");
      out.println("On the other host, run:");
      out.printf(
          "  verbs4j selftest%s --connect %s --secret %s%n",
          options,
          bound.getAddress().isAnyLocalAddress() ? "HOST:" + bound.getPort() : HostPort.text(bound),
          secret);
      Duration limit = Control.HANDSHAKE_LIMIT.multipliedBy(slowdown);
      return new Handshakes(listener, secret, limit, complaints).awaitProof();
    }
  }

  private static void relay(Control control, LocalJvm end) {
    try {
      for (Message next = control.receive();
          next.kind() != Kind.GOODBYE;
          next = control.receive()) {
        if (next.kind() == Kind.JOB) {
          run(control, end, next);
        } else {
          end.kill();
        }
      }
    } catch (IOException e) {
      throw new CommandFailure("the client left before it had finished: " + e.getMessage(), e);
    }
  }

  private static void run(Control control, LocalJvm end, Message job) {
    var _ =
        end.submit(job.bytes())
            .whenComplete((outcome, death) -> {
              try {
                if (death == null) {
                  control.send(Kind.OUTCOME, job.number(), outcome);
                } else {
                  control.send(Kind.DEATH, job.number(), Supervisor.why(death));
                }
              } catch (IOException expected) {
                // The thread that receives finds the same, and reports it.
              }
            });
  }
}
