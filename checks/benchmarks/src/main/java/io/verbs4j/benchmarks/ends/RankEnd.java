package io.verbs4j.benchmarks.ends;

import static io.verbs4j.fabric.Reduction.SUM;

import io.verbs4j.fabric.BFloat16;
import io.verbs4j.fabric.Data;
import io.verbs4j.fabric.DataType;
import io.verbs4j.fabric.Group;
import io.verbs4j.fabric.GroupOptions;
import io.verbs4j.fabric.Job;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.util.Arrays;

/** One of two ranks. Unless it sends and receives in turn, a round trip is two operations. */
public final class RankEnd extends End {
  private static final int TAG = 1;

  private interface Step {
    void run() throws Exception;
  }

  private final Step sending;
  private final Step receiving;

  private RankEnd(Step sending, Step receiving) {
    this.sending = sending;
    this.receiving = receiving;
  }

  /** The server is rank 0. Every operation has the largest size. */
  public static void main(String[] args) throws Exception {
    InetSocketAddress address = Setup.address();
    if (!Setup.CLIENT) {
      try (ServerSocket probe = new ServerSocket(0, 1, address.getAddress())) {
        address = new InetSocketAddress(address.getAddress(), probe.getLocalPort());
      }
      Setup.answer(address.getPort());
    }
    Job job = Job.of(Setup.CLIENT ? 1 : 0, 2, address);
    Group group = Group.open(job, GroupOptions.DEFAULT.withDevices(Setup.devices()));
    int other = 1 - group.rank();
    crowd(group, other);
    if (Setup.text("OPERATION").equals("TAGGED")) {
      double[] source = doubles(Setup.SIZE);
      double[] target = Setup.flag("ONE_BUFFER") ? source : doubles(Setup.SIZE);
      Host.serve(
          new RankEnd(
              () -> group.send(source, other, TAG), () -> group.receive(target, other, TAG)));
    } else {
      Step each = operation(group, other);
      Host.serve(new RankEnd(each, each));
    }
  }

  private static Step operation(Group group, int other) throws Exception {
    return switch (Setup.text("OPERATION")) {
      case "SEND_RECEIVE" -> {
        Data source = buffer(group, Setup.SIZE);
        Data target = buffer(group, Setup.SIZE);
        yield () -> group.sendReceive(source, other, TAG, target, other, TAG);
      }
      case "ALL_TO_ALL" -> {
        // A rank keeps half as much as it sends.
        int[] counts = new int[2];
        counts[other] = Setup.SIZE / Double.BYTES;
        counts[group.rank()] = counts[other] / 2;
        Data source = buffer(group, 2 * Setup.SIZE);
        Data target = buffer(group, 2 * Setup.SIZE);
        yield () -> group.allToAll(source.sliced(counts), target.sliced(counts));
      }
      case "BFLOAT16" -> {
        short[] gradients = new short[Setup.SIZE / Short.BYTES];
        Arrays.fill(gradients, BFloat16.fromFloat(0.1f));
        Data source = Data.of(gradients, DataType.BFLOAT16);
        Data target = Data.of(gradients.clone(), DataType.BFLOAT16);
        yield () -> group.allreduce(source, target, SUM);
      }
      case "FLOAT" -> {
        float[] gradients = new float[Setup.SIZE / Float.BYTES];
        Arrays.fill(gradients, 0.1f);
        Data source = Data.of(gradients);
        Data target = Data.of(gradients.clone());
        yield () -> group.allreduce(source, target, SUM);
      }
      default -> {
        MemorySegment source = Arena.global().allocate(Setup.SIZE, 64).fill((byte) 0x5A);
        MemorySegment target = Arena.global().allocate(Setup.SIZE, 64);
        yield () -> group.allreduce(source, target, DataType.DOUBLE, SUM);
      }
    };
  }

  /** Leaves receives and messages with other tags waiting, ahead of those that are timed. */
  @SuppressWarnings("FutureReturnValueIgnored") // they never complete
  private static void crowd(Group group, int other) throws Exception {
    for (int i = 1; i <= Setup.number("POSTED"); i++) {
      group.async().receive(Data.NONE, other, TAG + i);
    }
    for (int i = 1; i <= Setup.number("WAITING"); i++) {
      group.send(new double[1], other, TAG + i);
    }
  }

  private static Data buffer(Group group, int bytes) throws Exception {
    return Setup.flag("ALLOCATED")
        ? Data.of(group.allocate(bytes).fill((byte) 0x5A), DataType.DOUBLE)
        : Data.of(doubles(bytes));
  }

  private static double[] doubles(int bytes) {
    double[] values = new double[bytes / Double.BYTES];
    Arrays.fill(values, Math.PI);
    return values;
  }

  @Override
  void send(int size) throws Exception {
    if (size != Setup.SIZE) {
      throw new IllegalArgumentException("ranks take one size at a time");
    }
    sending.run();
  }

  @Override
  void receive(int size) throws Exception {
    receiving.run();
  }
}
