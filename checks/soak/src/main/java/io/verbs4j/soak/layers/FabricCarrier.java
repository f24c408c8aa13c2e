package io.verbs4j.soak.layers;

import io.verbs4j.DeviceOptions;
import io.verbs4j.Rdma;
import io.verbs4j.fabric.CollectiveException;
import io.verbs4j.fabric.DataType;
import io.verbs4j.fabric.Group;
import io.verbs4j.fabric.GroupOptions;
import io.verbs4j.fabric.Job;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.net.InetSocketAddress;

/** Broadcasts from rank 1 in a job of two, which forms anew for each session. */
record FabricCarrier(DeviceOptions devices, InetAddress host) implements Carrier {
  @Override
  public Listener listen() throws IOException {
    InetSocketAddress rendezvous;
    try (var free = Rdma.listen(new InetSocketAddress(host, 0), devices)) {
      rendezvous = free.address();
    }
    return new Listener() {
      @Override
      public int port() {
        return rendezvous.getPort();
      }

      @Override
      public Receiver accept() throws Exception {
        return receiverOf(open(0, rendezvous));
      }
    };
  }

  @Override
  public Sender connect(InetSocketAddress to) throws IOException, InterruptedException {
    Group group = open(1, to);
    return new Sender() {

      @Override
      public void send(byte[] message) throws Exception {
        group.broadcast(MemorySegment.ofArray(message), DataType.INT8, 1);
      }

      @Override
      public void close() throws Exception {
        group.close();
      }
    };
  }

  private Group open(int rank, InetSocketAddress rendezvous)
      throws IOException, InterruptedException {
    return Group.open(Job.of(rank, 2, rendezvous), GroupOptions.DEFAULT.withDevices(devices));
  }

  private static Receiver receiverOf(Group group) {
    return new Receiver() {
      @Override
      public boolean receive(byte[] message) throws Exception {
        try {
          group.broadcast(MemorySegment.ofArray(message), DataType.INT8, 1);
          return true;
        } catch (CollectiveException e) {
          if (e.reason() != CollectiveException.Reason.PEER_LEFT) {
            throw e;
          }
          return false;
        }
      }

      @Override
      public void close() throws Exception {
        group.close();
      }
    };
  }
}
