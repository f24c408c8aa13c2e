package io.verbs4j.benchmarks.ends;

import io.verbs4j.Access;
import io.verbs4j.Completion;
import io.verbs4j.CompletionHandler;
import io.verbs4j.CompletionQueue;
import io.verbs4j.CompletionQueueBuilder;
import io.verbs4j.Device;
import io.verbs4j.DeviceOptions;
import io.verbs4j.MemoryRegion;
import io.verbs4j.QueuePair;
import io.verbs4j.Rdma;
import io.verbs4j.RdmaException;
import io.verbs4j.SendBatch;

/** Posts and polls on a driver that only completes what it is given. */
public final class MockNic implements Worker, CompletionHandler {
  private static final int BATCH = Setup.number("BATCH");
  private static final int POLL = 16;

  private final MemoryRegion region;
  private final CompletionQueue queue;
  private final QueuePair pair;
  private final SendBatch batch;
  private long missing;

  private MockNic(Device device) throws RdmaException {
    region = device.defaultDomain().allocate(Setup.SIZE, Access.LOCAL_WRITE);
    CompletionQueueBuilder builder = device.completionQueue(128);
    queue = (Setup.flag("SINGLE_THREADED") ? builder.singleThreaded() : builder).build();
    pair = device.defaultDomain().queuePair().completions(queue).build();
    pair.connect(pair.address());
    batch = pair.newSendBatch(BATCH);
  }

  /** The property {@code mock.driver} names the driver's library. */
  public static void main(String[] args) throws Exception {
    String driver = System.getProperty("mock.driver");
    System.setProperty("verbs4j.ibverbs.libibverbs", driver);
    System.setProperty("verbs4j.ibverbs.libmlx5", driver);
    System.setProperty("verbs4j.ibverbs.librdmacm", "librdmacm-absent.so");
    Host.serve(
        new MockNic(Rdma.open(DeviceOptions.DEFAULT.withProviders("ibverbs").withDevice("nic0"))));
  }

  @Override
  public void stream(int size, int count) {
    for (int posted = 0; posted < count; posted += BATCH) {
      missing += BATCH;
      postAndPoll(size);
    }
    if (missing != 0) {
      throw new IllegalStateException(missing + " requests did not succeed");
    }
  }

  private void postAndPoll(int size) {
    if (BATCH == 1) {
      pair.postSend(1, region, 0, size);
    } else {
      for (int i = 0; i < BATCH; i++) {
        batch.send(1).buffer(region, 0, size);
      }
      batch.post();
    }
    queue.poll(this, POLL);
  }

  @Override
  public void onCompletion(Completion completion) {
    missing -= completion.isSuccess() ? completion.id() : 0;
  }
}
