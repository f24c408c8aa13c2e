package io.verbs4j.cli.tools;

import io.verbs4j.Connection;
import io.verbs4j.MemoryRegion;
import io.verbs4j.QueuePair;
import io.verbs4j.RdmaException;
import io.verbs4j.cli.support.CommandFailure;
import io.verbs4j.cli.support.Scope;
import io.verbs4j.support.HostPort;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Objects;

/** Offers each ping for the server to read, and then a buffer for it to write the ping back to. */
final class RpingClient {
  private static final int FIRST_LETTER = 'A';
  private static final int LETTERS = 'z' - 'A' + 1;

  private final RpingCommand command;

  RpingClient(RpingCommand command) {
    this.command = command;
  }

  /** Returns whether every ping came back. */
  boolean run(InetSocketAddress server) throws RdmaException, InterruptedException {
    try (Dialer dialer =
            new Dialer(
                server,
                command.source,
                command.deviceOptions(),
                RpingEnd.TERMS.withManualTransitions(command.selfManaged));
        Scope scope = new Scope()) {
      Connection connection = dialer.connect(resolved -> prepare(resolved, scope));
      command.debug("connected to " + HostPort.text(server));
      ping((RpingEnd) Objects.requireNonNull(connection.attachment()));
      connection.disconnect();
      return true;
    } catch (EventFailure e) {
      command.err().println("cma event " + e.event + ", error " + e.status);
      command.complain(e);
    } catch (RpingEnd.Fault e) {
      command.err().println(e.getMessage());
    }
    return false;
  }

  private QueuePair prepare(Connection connection, Scope scope) throws RdmaException {
    RpingEnd end = new RpingEnd(command, connection, scope);
    connection.attach(end);
    return end.queuePair();
  }

  private void ping(RpingEnd end) throws RdmaException, InterruptedException {
    MemoryRegion source = end.newBuffer();
    MemoryRegion sink = end.newBuffer();
    ByteBuffer sent = source.asByteBuffer(0, command.size);
    ByteBuffer returned = sink.asByteBuffer(0, command.size);
    for (long ping = 0; command.count == 0 || ping < command.count; ping++) {
      compose(ping, sent);
      exchange(end, source, "RDMA_WRITE_ADV", ping);
      exchange(end, sink, "RDMA_WRITE_COMPLETE", ping);
      if (command.validate && !sent.equals(returned)) {
        throw new RpingEnd.Fault("data mismatch!");
      }
      if (command.verbose) {
        command.out().println("ping data: " + RpingEnd.text(returned));
      }
    }
  }

  private static void exchange(RpingEnd end, MemoryRegion buffer, String state, long ping)
      throws InterruptedException {
    end.advertise(buffer);
    if (!end.awaitMessage(state)) {
      throw new CommandFailure("the server disconnected during ping " + ping, end.loss());
    }
  }

  private static void compose(long ping, ByteBuffer buffer) {
    byte[] prefix = ("rdma-ping-" + (int) ping + ": ").getBytes(StandardCharsets.US_ASCII);
    buffer.put(0, prefix);
    for (int at = prefix.length; at < buffer.limit(); at++) {
      buffer.put(at, (byte) (FIRST_LETTER + (ping + at - prefix.length) % LETTERS));
    }
    buffer.put(buffer.limit() - 1, (byte) 0);
  }
}
