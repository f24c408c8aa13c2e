package io.verbs4j.cli.tools;

import io.verbs4j.ConnectionOptions;
import io.verbs4j.Device;
import io.verbs4j.DeviceOptions;
import io.verbs4j.Listener;
import io.verbs4j.PortSpace;
import io.verbs4j.Rdma;
import io.verbs4j.RdmaException;
import io.verbs4j.cli.support.CommandFailure;
import io.verbs4j.cli.support.Listening;
import io.verbs4j.cli.support.OneLineErrors;
import io.verbs4j.cli.support.ProviderOption;
import java.io.Serial;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Spec;

/** The frame of ucmatose and udaddy: how a run starts, and how it reports its end. */
abstract class TransferTool implements Callable<Integer> {
  /** A failure for which rdma-core has a line of its own, and a status. */
  static final class Refusal extends CommandFailure {
    @Serial private static final long serialVersionUID = 1;

    final int status;

    Refusal(String line, int status) {
      super(line);
      this.status = status;
    }
  }

  @Spec CommandSpec spec;
  @Mixin TransferOptions options;
  @Mixin ProviderOption provider;

  private final String name;

  /** The name is the one that starts its output lines. */
  TransferTool(String name) {
    this.name = name;
  }

  abstract int port();

  abstract PortSpace portSpace();

  abstract ConnectionOptions clientOptions();

  abstract void runClient(Dialer dialer) throws RdmaException, InterruptedException;

  abstract void runServer(Listener listener) throws RdmaException, InterruptedException;

  @Override
  public final Integer call() throws InterruptedException {
    int status = run(options.serverAddress(), options.localAddress());
    say("test complete");
    say("return status " + status);
    return status == 0 || (status & 0xFF) != 0 ? status & 0xFF : 1;
  }

  private int run(@Nullable InetAddress server, @Nullable InetAddress local)
      throws InterruptedException {
    DeviceOptions devices = provider.deviceOptions().withPortSpace(portSpace());
    try {
      if (server == null) {
        serve(Listening.orWildcard(local, port()), devices);
      } else {
        announce("starting client");
        announce("connecting");
        try (Dialer dialer =
            new Dialer(new InetSocketAddress(server, port()), local, devices, clientOptions())) {
          runClient(dialer);
        }
      }
      return 0;
    } catch (EventFailure e) {
      announce("event: " + e.event + ", error: " + e.status);
      complain(e);
      return e.status;
    } catch (Refusal e) {
      announce(String.valueOf(e.getMessage()));
      return e.status;
    } catch (CommandFailure | RdmaException | IllegalArgumentException e) {
      complain(e);
      return -1;
    }
  }

  private void serve(InetSocketAddress address, DeviceOptions devices)
      throws RdmaException, InterruptedException {
    try (Listener listener = listen(address, devices)) {
      List<Device> opened = listener.devices();
      try {
        if (address.getPort() == 0) {
          spec.commandLine().getErr().println(Listening.line(listener));
        }
        runServer(listener);
      } finally {
        opened.forEach(Device::close);
      }
    }
  }

  /** The first line comes once it listens, so that a script can start the client on seeing it. */
  private Listener listen(InetSocketAddress address, DeviceOptions devices) throws RdmaException {
    try {
      return Rdma.listen(address, devices);
    } finally {
      announce("starting server");
    }
  }

  final void say(String line) {
    spec.commandLine().getOut().println(line);
  }

  final void announce(String line) {
    say(name + ": " + line);
  }

  private void complain(Exception failure) {
    OneLineErrors.report(spec.commandLine(), failure);
  }
}
