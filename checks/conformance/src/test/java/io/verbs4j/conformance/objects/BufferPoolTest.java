package io.verbs4j.conformance.objects;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import com.sun.management.ThreadMXBean;
import io.verbs4j.Access;
import io.verbs4j.BufferPool;
import io.verbs4j.Device;
import io.verbs4j.DeviceOptions;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.Rdma;
import java.lang.foreign.ValueLayout;
import java.lang.management.ManagementFactory;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;
import java.util.logging.LogRecord;
import java.util.logging.Logger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class BufferPoolTest {
  private final Logger log = Logger.getLogger("io.verbs4j");
  private final List<LogRecord> logged = new ArrayList<>();
  private Device device;
  private BufferPool pool;

  @BeforeEach
  void open() throws Exception {
    device = Rdma.open(DeviceOptions.DEFAULT.withProviders("shm"));
    pool = device.defaultDomain().newBufferPool(100, 3);
    log.setFilter(record -> !logged.add(record));
  }

  @AfterEach
  void close() {
    log.setFilter(null);
    device.close();
  }

  @Test
  void buffersAreDisjointAlignedViewsOfTheRegion() {
    long[] buffers = {pool.take(), pool.take(), pool.take()};
    for (int i = 0; i < 3; i++) {
      pool.segment(buffers[i]).fill((byte) (i + 1));
    }
    for (int i = 0; i < 3; i++) {
      long offset = pool.offset(buffers[i]);
      assertThat(offset % 64).isZero();
      assertThat(pool.region().segment().asSlice(offset, 100).toArray(ValueLayout.JAVA_BYTE))
          .containsOnly(i + 1);
      assertThat(pool.byteBuffer(buffers[i])).isEqualTo(pool.region().asByteBuffer(offset, 100));
    }
    assertThat(pool.region().access()).containsExactly(Access.LOCAL_WRITE);
    assertThat(pool.tryTake()).isEqualTo(BufferPool.NONE);
  }

  @Test
  void aViewKeepsNothingOfItsLastUser() {
    long first = pool.take();
    pool.byteBuffer(first).order(ByteOrder.LITTLE_ENDIAN).position(3).limit(7);
    pool.release(first);

    var view = pool.byteBuffer(pool.take());

    assertThat(view.remaining()).isEqualTo(100);
    assertThat(view.order()).isEqualTo(ByteOrder.BIG_ENDIAN);
  }

  @Test
  void aSecondReleaseIsRefusedEvenOnceTheBufferIsSomebodyElses() {
    long first = pool.take();
    long offset = pool.offset(first);
    pool.release(first);
    assertThatIllegalStateException()
        .isThrownBy(() -> pool.release(first))
        .withMessageContaining("released already");
    long second = pool.take();
    assertThat(pool.offset(second)).isEqualTo(offset);

    assertThatIllegalStateException().isThrownBy(() -> pool.release(first));
    assertThatIllegalStateException().isThrownBy(() -> pool.segment(first));
    assertThat(pool.taken()).isOne();
  }

  @Test
  void numbersThatAreNotItsHandlesAreRefused() throws Exception {
    pool.take();
    long foreign = device.defaultDomain().newBufferPool(100, 3).take();
    for (long number : new long[] {foreign, 0, 1, 3, BufferPool.NONE, Long.MIN_VALUE}) {
      assertThatIllegalStateException().isThrownBy(() -> pool.release(number));
    }
    assertThat(pool.taken()).isOne();
  }

  @Test
  void anEmptyPoolNamesTheBufferThatHasBeenOutLongest() {
    long leaked = pool.take();
    for (int i = 0; i < 1000; i++) {
      pool.release(pool.take());
    }
    pool.take();
    pool.take();

    assertThatIllegalStateException()
        .isThrownBy(pool::take)
        .withMessageContaining("3 of 3 are taken, and the oldest are " + leaked + " (1002 takes");
  }

  @Test
  void closingReportsALeakOnceAndWhereItWasTaken() {
    pool.traceTakes();
    long leaked = leakOne();
    pool.release(pool.take());
    var kept = pool.segment(leaked);

    pool.close();
    pool.close();

    assertThat(logged).hasSize(1);
    assertThat(logged.getFirst().getMessage()).contains("leaked", "1 of 3", Long.toString(leaked));
    assertThat(logged.getFirst().getThrown()).hasStackTraceContaining("leakOne");
    assertThat(kept.scope().isAlive()).isFalse();
    assertThatIllegalStateException().isThrownBy(pool::tryTake).withMessageContaining("closed");
  }

  private long leakOne() {
    return pool.take();
  }

  @Test
  void closingAWholePoolOrItsDeviceReportsNothing() throws Exception {
    pool.release(pool.take());
    pool.close();
    BufferPool other = device.defaultDomain().newBufferPool(1, 1);
    other.take();
    device.close();

    assertThat(logged).isEmpty();
    assertThat(pool.region().isOpen() || other.isOpen() || other.region().isOpen()).isFalse();
  }

  @Test
  void itsRegionCannotBeClosedUnderIt() {
    assertThatIllegalStateException()
        .isThrownBy(pool.region()::close)
        .withMessageContaining("buffer pool");
  }

  @Test
  void badSizesAreNamed() {
    ProtectionDomain domain = pool.region().domain();
    assertThatIllegalArgumentException()
        .isThrownBy(() -> domain.newBufferPool(0, 1))
        .withMessageContaining("a buffer's size");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> domain.newBufferPool(1, (1 << 24) + 1))
        .withMessageContaining("the number of buffers");
  }

  @Test
  void takingUsingAndReleasingAllocateNothing() {
    var threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    cycle(20_000);
    long before = threads.getCurrentThreadAllocatedBytes();
    cycle(100_000);

    // Less than a byte for a hundred cycles: the JIT may allocate once as it compiles.
    assertThat(threads.getCurrentThreadAllocatedBytes() - before).isLessThan(1000);
  }

  private void cycle(int times) {
    for (int i = 0; i < times; i++) {
      long buffer = pool.take();
      pool.byteBuffer(buffer).putLong(pool.offset(buffer) + pool.segment(buffer).byteSize());
      pool.release(buffer);
    }
  }

  @Test
  void threadsNeverShareABuffer() throws Exception {
    Callable<Integer> user =
        () -> {
          int clashes = 0;
          for (int i = 0; i < 100_000; i++) {
            long buffer = pool.take();
            pool.byteBuffer(buffer).putLong(0, buffer);
            clashes += pool.byteBuffer(buffer).getLong(0) == buffer ? 0 : 1;
            pool.release(buffer);
          }
          return clashes;
        };
    try (var threads = Executors.newFixedThreadPool(3)) {
      for (var clashes : threads.invokeAll(Collections.nCopies(3, user))) {
        assertThat(clashes.get()).isZero();
      }
    }
    assertThat(pool.taken()).isZero();
  }
}
