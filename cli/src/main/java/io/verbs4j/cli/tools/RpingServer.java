package io.verbs4j.cli.tools;

import io.verbs4j.Connection;
import io.verbs4j.ConnectionOptions;
import io.verbs4j.ConnectionRequest;
import io.verbs4j.Listener;
import io.verbs4j.MemoryRegion;
import io.verbs4j.QueuePairState;
import io.verbs4j.Rdma;
import io.verbs4j.RdmaException;
import io.verbs4j.RemoteRegion;
import io.verbs4j.cli.support.CommandFailure;
import io.verbs4j.cli.support.Listening;
import io.verbs4j.cli.support.Scope;
import io.verbs4j.support.HostPort;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.Objects;

/** Reads each ping from a client's memory, and writes it back. */
final class RpingServer {
  private static final int BACKLOG = 3;

  private final RpingCommand command;

  RpingServer(RpingCommand command) {
    this.command = command;
  }

  /** Returns whether the client left between two pings, of its own accord. */
  boolean run(InetSocketAddress address) throws RdmaException, InterruptedException {
    try (Listener listener =
        Rdma.listener(address).devices(command.deviceOptions()).backlog(BACKLOG).listen()) {
      if (address.getPort() == 0 || command.debug) {
        command.err().println(Listening.line(listener));
      }
      while (command.persistent) {
        ConnectionRequest request = nextRequest(listener);
        Thread.ofVirtual().name("rping-client").start(() -> serve(request));
      }
      return serve(nextRequest(listener));
    }
  }

  private static ConnectionRequest nextRequest(Listener listener) throws InterruptedException {
    return Objects.requireNonNull(listener.await(Rdma.FOREVER));
  }

  private boolean serve(ConnectionRequest request) {
    try (Scope scope = new Scope()) {
      Connection connection = scope.add(request.connection(), Connection::close);
      command.debug("request from " + HostPort.text(request.peer()));
      RpingEnd end = new RpingEnd(command, connection, scope);
      MemoryRegion buffer = end.newBuffer();
      accept(request, end);
      while (end.awaitMessage("RDMA_READ_ADV")) {
        echo(end, buffer);
      }
      RdmaException loss = end.loss();
      if (loss != null) {
        throw loss;
      }
      return true;
    } catch (RpingEnd.Fault e) {
      command.err().println(e.getMessage());
    } catch (CommandFailure | RdmaException e) {
      command.complain(e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
    return false;
  }

  private void accept(ConnectionRequest request, RpingEnd end)
      throws RdmaException, InterruptedException {
    ConnectionOptions options = ConnectionOptions.DEFAULT;
    if (command.selfManaged) {
      options = options.withManualTransitions(true);
      for (QueuePairState next : Dialer.MOVES) {
        end.queuePair().modify(next, request.attributesFor(next, options));
      }
    }
    request.accept(end.queuePair(), options, Events.patience());
  }

  private void echo(RpingEnd end, MemoryRegion buffer) throws InterruptedException {
    RemoteRegion source = end.advertised();
    ByteBuffer ping = buffer.asByteBuffer(0, pingLength(source, command.size));
    end.queuePair().postRead(0, buffer, 0, ping.limit(), source.address(), source.key());
    require(end.awaitTransfer("RDMA_READ_COMPLETE"));
    if (command.verbose) {
      command.out().println("server ping data: " + RpingEnd.text(ping));
    }
    end.send();
    require(end.awaitMessage("RDMA_WRITE_ADV"));
    RemoteRegion sink = end.advertised();
    end.queuePair().postWrite(0, buffer, 0, echoLength(ping), sink.address(), sink.key());
    require(end.awaitTransfer("RDMA_WRITE_COMPLETE"));
    end.send();
  }

  static int pingLength(RemoteRegion source, int room) {
    if (source.length() > room) {
      throw new CommandFailure(
          "a ping of %s bytes does not fit this server's -S %s".formatted(source.length(), room));
    }
    return (int) source.length();
  }

  /** The text, and its NUL if it has one. */
  static int echoLength(ByteBuffer ping) {
    return Math.min(RpingEnd.textLength(ping) + 1, ping.limit());
  }

  private static void require(boolean stillConnected) {
    if (!stillConnected) {
      throw new CommandFailure("the client disconnected in the middle of a ping");
    }
  }
}
