package io.verbs4j.cli.perf;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.verbs4j.ConnectionRequest;
import io.verbs4j.Device;
import io.verbs4j.DeviceOptions;
import io.verbs4j.Listener;
import io.verbs4j.Rdma;
import io.verbs4j.cli.Run;
import io.verbs4j.cli.timing.Meter;
import io.verbs4j.cli.timing.Result;
import io.verbs4j.cli.timing.Workload;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.concurrent.Callable;
import java.util.concurrent.FutureTask;
import org.HdrHistogram.Histogram;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** That what perf counts has happened, and that what it verifies can fail. */
class WorkloadTest {
  private static final DeviceOptions SHM = DeviceOptions.DEFAULT.withProviders("shm");

  @AutoClose Device near;
  @AutoClose Device far;
  private RunEnd client;
  private RunEnd server;

  @BeforeEach
  void openDevices() throws Exception {
    near = Rdma.open(SHM);
    far = Rdma.open(SHM);
  }

  @ParameterizedTest
  @EnumSource(names = {"SEND_BW", "WRITE_BW"})
  void aStreamIsNotSettledUntilTheServerHasAnswered(Benchmark test) throws Exception {
    connect(plan(test, false), plan(test, false));
    Pipeline pipeline = new Pipeline(client, server.target.remote());
    assertThat(pipeline.run(3)).isEqualTo(3);

    FutureTask<Long> settled =
        start(() -> {
          pipeline.settle();
          return client.marks;
        });
    Thread.sleep(200);
    assertThat(settled).isNotDone();

    FutureTask<Void> serving = serve();
    assertThat(settled.get()).isEqualTo(1);
    hangUp(serving);
  }

  @ParameterizedTest
  @EnumSource(names = {"SEND_LAT", "SEND_BW", "WRITE_LAT"})
  void theServerCountsWhatTheClientReports(Benchmark test) throws Exception {
    Plan plan = plan(test, true);
    connect(plan, plan);
    FutureTask<Void> serving = serve();

    Result result = new Meter(workload(), plan.size(), 1).measure(Duration.ofMillis(30));
    hangUp(serving);

    // A latency test makes one more round trip first, to start the clock.
    long expected = result.operations() + (test.latency ? 1 : 0);
    if (test == Benchmark.WRITE_LAT) {
      Payload.check(server.target.segment(), 0, plan.size(), expected);
    } else {
      assertThat(server.received - server.marks).isEqualTo(expected);
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"SEND_LAT", "SEND_BW"})
  void theServerNoticesSendsWithOtherContents(Benchmark test) throws Exception {
    connect(plan(test, false), plan(test, true));
    FutureTask<Void> serving = serve();

    client.send(0, client.plan().size());

    assertThatThrownBy(serving::get)
        .hasMessageContaining("verification failed: byte 0 of message 0");
  }

  @Test
  void theServerNoticesAWriteThatWasDamaged() throws Exception {
    connect(plan(Benchmark.WRITE_BW, true), plan(Benchmark.WRITE_BW, true));
    Workload writes = workload();
    writes.run(2);
    while (client.completed < 2) {
      client.poll();
    }
    flip(server.target.segment(), client.plan().size() + 99);

    FutureTask<Void> serving = serve();
    FutureTask<Void> settled =
        start(() -> {
          writes.settle();
          return null;
        });

    assertThatThrownBy(serving::get).hasMessageContaining("byte 99 of message 1");
    server.queuePair().close();
    assertThatThrownBy(settled::get).hasCauseInstanceOf(RunEnded.class);
  }

  @ParameterizedTest
  @EnumSource(names = {"READ_LAT", "READ_BW", "ATOMIC_LAT"})
  void theClientNoticesDamagedMemoryAtTheServer(Benchmark test) throws Exception {
    Plan plan = plan(test, true);
    connect(plan, plan);
    FutureTask<Void> serving = serve();
    flip(server.target.segment(), 5);
    Workload workload = workload();

    assertThatThrownBy(
            () -> {
              workload.run(plan.buffers());
              workload.settle();
            })
        .hasMessageStartingWith("verification failed");
    hangUp(serving);
  }

  @ParameterizedTest
  @CsvSource({"SEND_LAT, 1", "WRITE_LAT, 1", "READ_LAT, 2", "ATOMIC_LAT, 2"})
  void onlyAPingPongIsHalved(Benchmark test, double micros) {
    Histogram samples = new Histogram(3);
    samples.recordValueWithCount(2000, 500);

    Result result = new Result(8, test.messagesPerOperation(), 500, 1_000_000, 0, samples);

    assertThat(result.meanMicros()).isEqualTo(micros);
    assertThat(result.percentileMicros(50)).isEqualTo(micros);
    assertThat(result.messagesPerSecond()).isEqualTo(1e6 / micros);
  }

  private static Plan plan(Benchmark test, boolean verify) {
    int size = test == Benchmark.ATOMIC_LAT ? 8 : 100;
    return new Plan(test, size, test.latency ? 1 : 4, 1, false, verify, true, false, Duration.ZERO);
  }

  private Workload workload() {
    return Client.workload(client, server.offer());
  }

  private FutureTask<Void> serve() {
    Responder responder = new Responder(server, client.offer());
    return start(() -> {
      responder.serve();
      return null;
    });
  }

  private void hangUp(FutureTask<Void> serving) {
    client.queuePair().close();
    assertThatThrownBy(serving::get).hasCauseInstanceOf(RunEnded.class);
  }

  private void connect(Plan clients, Plan servers) throws Exception {
    client = RunEnd.open(near, clients, false);
    server = RunEnd.open(far, servers, true);
    try (Listener listener =
        far.listen(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0))) {
      FutureTask<?> connected =
          start(() -> client.queuePair().connect(listener.address(), Run.PATIENCE));
      ConnectionRequest request = listener.await(Run.PATIENCE);
      request.accept(server.queuePair(), Run.PATIENCE);
      connected.get();
    }
  }

  private static void flip(MemorySegment memory, long at) {
    memory.set(ValueLayout.JAVA_BYTE, at, (byte) ~memory.get(ValueLayout.JAVA_BYTE, at));
  }

  private static <T> FutureTask<T> start(Callable<T> work) {
    FutureTask<T> task = new FutureTask<>(work);
    Thread.ofPlatform().daemon().start(task);
    return task;
  }
}
