package io.verbs4j.roce.io;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.Access;
import io.verbs4j.Device;
import io.verbs4j.DeviceOptions;
import io.verbs4j.Listener;
import io.verbs4j.MemoryRegion;
import io.verbs4j.QueuePair;
import io.verbs4j.Rdma;
import io.verbs4j.linux.Linux;
import io.verbs4j.linux.Pages;
import java.lang.foreign.ValueLayout;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.concurrent.FutureTask;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

/** A queue pair's packet buffer is given back when it rests, and unmapped when it is closed. */
class ClosedBufferTest {
  private static final Duration TIMEOUT = Duration.ofSeconds(20);
  private static final InetAddress HOST = InetAddress.ofLiteral("127.0.17.9");
  private static final int BYTES = 1 << 16;

  @Test
  void whatTakesThePlaceOfAClosedBufferIsLeftAlone() throws Exception {
    try (Device device = Rdma.open(DeviceOptions.DEFAULT.withProviders("roce").withSource(HOST))) {
      Listener listener = device.listen(new InetSocketAddress(HOST, 0));
      MemoryRegion region =
          device.defaultDomain().allocate(BYTES, Access.LOCAL_WRITE, Access.REMOTE_WRITE);
      // The reactor takes over from the first ones, while their code is slow.
      for (int i = 0; i < 20; i++) {
        closeWhilePolled(device, listener, region);
      }
      long[] pages = new long[2048];
      for (int i = 0; i < pages.length; i++) {
        pages[i] = Pages.mapAnonymous(Linux.pageSize(), 1);
        Pages.ALL.set(ValueLayout.JAVA_INT, pages[i], 1);
      }
      Thread.sleep(1300);

      assertThat(
              LongStream.of(pages).filter(page -> Pages.ALL.get(ValueLayout.JAVA_INT, page) != 1))
          .isEmpty();
      LongStream.of(pages).forEach(page -> Pages.unmap(page, Linux.pageSize()));
    }
  }

  private static void closeWhilePolled(Device device, Listener listener, MemoryRegion region)
      throws Exception {
    QueuePair target = device.defaultDomain().queuePair().build();
    var accepting = new FutureTask<>(() -> listener.take(TIMEOUT).accept(target, TIMEOUT));
    Thread.startVirtualThread(accepting);
    try (QueuePair writer = device.defaultDomain().queuePair().build()) {
      writer.connect(listener.address(), TIMEOUT);
      accepting.get(20, SECONDS);
      writer.postWrite(1, region, 0, BYTES, region.remote(), 0);
      while (writer.sendCompletions().poll(done -> assertThat(done.isSuccess()).isTrue(), 1) == 0) {
        Thread.onSpinWait();
      }
    }
  }
}
