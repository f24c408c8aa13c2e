package io.verbs4j.soak.layers;

import io.verbs4j.Access;
import io.verbs4j.Completion;
import io.verbs4j.CompletionHandler;
import io.verbs4j.Connection;
import io.verbs4j.ConnectionRequest;
import io.verbs4j.Device;
import io.verbs4j.DeviceOptions;
import io.verbs4j.MemoryRegion;
import io.verbs4j.QueuePair;
import io.verbs4j.Rdma;
import io.verbs4j.RdmaException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;

/** Sends and receives on a queue pair, which the sender drains and closes. */
record VerbsCarrier(DeviceOptions devices, InetAddress host) implements Carrier {
  private static final int SEND_DEPTH = 64;

  /** A queue pair with a buffer for each request, whose completions it counts. */
  private static final class End implements CompletionHandler {
    final MemoryRegion buffers;
    final QueuePair pair;
    long posted;
    long succeeded;
    boolean failed;

    End(Device device, int sends, int receives) throws RdmaException {
      buffers =
          device
              .defaultDomain()
              .allocate((long) Math.max(sends, receives) * MESSAGE_BYTES, Access.LOCAL_WRITE);
      pair = device.defaultDomain().queuePair().depth(sends, receives).build();
    }

    @Override
    public void onCompletion(Completion completion) {
      failed |= !completion.isSuccess();
      succeeded += failed ? 0 : 1;
    }

    /** False if a request fails first. */
    boolean awaitSuccesses(long count) throws InterruptedException {
      while (succeeded < count && !failed) {
        pair.sendCompletions().await(this, SEND_DEPTH, Rdma.FOREVER);
      }
      return succeeded >= count;
    }

    IOException failure() {
      return new IOException("a request failed", pair.failure());
    }
  }

  @Override
  public Listener listen() throws IOException {
    var listener = Rdma.listen(new InetSocketAddress(host, 0), devices);
    return new Listener() {
      @Override
      public int port() {
        return listener.address().getPort();
      }

      @Override
      public Receiver accept() throws Exception {
        return receiverOf(listener.take(Rdma.FOREVER));
      }
    };
  }

  @Override
  public Sender connect(InetSocketAddress to) throws IOException, InterruptedException {
    Device device = Rdma.deviceFor(to, devices);
    End end = new End(device, SEND_DEPTH, 1);
    end.pair.connect(to, devices.patience());
    return new Sender() {

      @Override
      public void send(byte[] message) throws Exception {
        if (!end.awaitSuccesses(end.posted - SEND_DEPTH + 1)) {
          throw end.failure();
        }
        long at = end.posted % SEND_DEPTH * MESSAGE_BYTES;
        end.buffers.asByteBuffer(at, MESSAGE_BYTES).put(message);
        end.pair.postSend(end.posted++, end.buffers, at, MESSAGE_BYTES);
      }

      @Override
      public void close() throws Exception {
        boolean interrupted = Thread.interrupted();
        try (device) {
          if (!end.pair.drain(Rdma.FOREVER) || !end.awaitSuccesses(end.posted)) {
            throw end.failure();
          }
        } finally {
          if (interrupted) {
            Thread.currentThread().interrupt();
          }
        }
      }
    };
  }

  private Receiver receiverOf(ConnectionRequest request) throws IOException, InterruptedException {
    End end = new End(request.device(), 1, MOST_MESSAGES + 1);
    for (long i = 0; i <= MOST_MESSAGES; i++) {
      end.pair.postReceive(i, end.buffers, i * MESSAGE_BYTES, MESSAGE_BYTES);
    }
    Connection connection = request.accept(end.pair, devices.patience());
    return new Receiver() {
      @Override
      public boolean receive(byte[] message) throws Exception {
        if (!end.awaitSuccesses(end.posted + 1)) {
          return false;
        }
        end.buffers.asByteBuffer(end.posted++ * MESSAGE_BYTES, MESSAGE_BYTES).get(message);
        return true;
      }

      @Override
      public void close() throws Exception {
        RdmaException failure = connection.failure();
        connection.close();
        end.pair.close();
        end.buffers.close();
        if (failure != null) {
          throw failure;
        }
      }
    };
  }
}
