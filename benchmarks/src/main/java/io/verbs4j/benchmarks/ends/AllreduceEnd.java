package io.verbs4j.benchmarks.ends;

import io.verbs4j.fabric.DataType;
import io.verbs4j.fabric.Group;
import io.verbs4j.fabric.GroupOptions;
import io.verbs4j.fabric.Job;
import io.verbs4j.fabric.Reduction;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.net.ServerSocket;

/** One of two ranks that sum doubles. A round trip is two sums. */
public final class AllreduceEnd extends End {
  private final MemorySegment source = Arena.global().allocate(Setup.SIZE, 64).fill((byte) 0x5A);
  private final MemorySegment target = Arena.global().allocate(Setup.SIZE, 64);
  private final Group group;

  private AllreduceEnd(Group group) {
    this.group = group;
  }

  /** The server is rank 0. Every sum has the largest size. */
  public static void main(String[] args) throws Exception {
    InetSocketAddress address = Setup.address();
    if (!Setup.CLIENT) {
      try (ServerSocket probe = new ServerSocket(0, 1, address.getAddress())) {
        address = new InetSocketAddress(address.getAddress(), probe.getLocalPort());
      }
      Setup.answer(address.getPort());
    }
    Job job = Job.of(Setup.CLIENT ? 1 : 0, 2, address);
    Host.serve(
        new AllreduceEnd(Group.open(job, GroupOptions.DEFAULT.withDevices(Setup.devices()))));
  }

  @Override
  void send(int size) throws Exception {
    if (size != Setup.SIZE) {
      throw new IllegalArgumentException("an allreduce takes one size at a time");
    }
    group.allreduce(source, target, DataType.DOUBLE, Reduction.SUM);
  }

  @Override
  void receive(int size) throws Exception {
    send(size);
  }
}
