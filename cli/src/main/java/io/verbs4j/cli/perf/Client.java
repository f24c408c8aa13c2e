package io.verbs4j.cli.perf;

import io.verbs4j.Connection;
import io.verbs4j.ConnectionOptions;
import io.verbs4j.Device;
import io.verbs4j.DeviceOptions;
import io.verbs4j.QueuePair;
import io.verbs4j.Rdma;
import io.verbs4j.RdmaException;
import io.verbs4j.cli.perf.Greeting.Target;
import io.verbs4j.cli.support.CommandFailure;
import io.verbs4j.cli.timing.CpuPin;
import io.verbs4j.cli.timing.Meter;
import io.verbs4j.cli.timing.RoundTrips;
import io.verbs4j.cli.timing.Workload;
import io.verbs4j.support.HostPort;
import io.verbs4j.support.Rejections;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/** The measuring end of a session with one server. */
final class Client implements AutoCloseable {
  private static final Duration TIMEOUT = Duration.ofSeconds(15);

  private final InetSocketAddress server;
  private final int id = ThreadLocalRandom.current().nextInt();
  private final Connection session;
  private final Device device;
  private Duration spareTimeUsed = Duration.ZERO;

  Client(InetSocketAddress server, DeviceOptions options)
      throws RdmaException, InterruptedException {
    this.server = server;
    ConnectionOptions hello = carrying(new Greeting(id, null));
    try {
      session =
          Rdma.connect(
              server,
              options,
              TIMEOUT,
              (candidate, timeout) ->
                  candidate
                      .defaultDomain()
                      .queuePair()
                      .depth(1)
                      .build()
                      .connect(server, hello, timeout));
    } catch (RdmaException e) {
      throw new CommandFailure(HostPort.text(server) + " refused: " + refusal(e), e);
    }
    device = session.device();
  }

  /** Makes every run, and then tells the server that it is done. */
  void run(Schedule schedule, @Nullable Integer cpu, Report report)
      throws IOException, InterruptedException {
    try (var _ = CpuPin.to(cpu)) {
      report.heading(
          device.info().provider(),
          "device %s, server %s, %s"
              .formatted(
                  device.info().name(),
                  HostPort.text(server),
                  schedule.plans().getFirst().style()));
      int number = 0;
      for (Plan plan : schedule.plans()) {
        String step = "[%s/%s] %s".formatted(++number, schedule.plans().size(), plan.title());
        try {
          run(plan, schedule, step, report);
        } catch (CommandFailure e) {
          throw new CommandFailure(plan.title() + ": " + e.getMessage(), e);
        }
      }
    }
    QueuePair control = session.queuePair();
    control.postSend(0, device.defaultDomain().allocate(1), 0, 1);
    session.awaitDisconnect(TIMEOUT);
  }

  private void run(Plan plan, Schedule schedule, String step, Report report)
      throws IOException, InterruptedException {
    String obstacle = plan.obstacle(device.info());
    if (obstacle != null) {
      report.skipped(plan, obstacle);
      return;
    }
    try (RunEnd end = RunEnd.open(device, plan, false);
        Connection connection = connect(end)) {
      Target peer = Greeting.decodeAcceptance(connection.privateData(), plan);
      Meter meter = new Meter(workload(end, peer), plan.size(), plan.test().messagesPerOperation());
      report.progress(step + ": warming up");
      Duration taken = meter.warmUp(schedule.warmUp(), schedule.warmUpLimit(spareTimeUsed));
      spareTimeUsed = spareTimeUsed.plus(taken).minus(schedule.warmUp());
      report.progress(step + ": measuring");
      report.add(plan, meter.measure(schedule.duration()));
    } catch (RdmaException e) {
      report.skipped(plan, "at the server, " + refusal(e));
    }
  }

  static Workload workload(RunEnd end, Target server) {
    return end.plan().test().latency
        ? new RoundTrips(Exchange.of(end, server))
        : new Pipeline(end, server.region());
  }

  private Connection connect(RunEnd end) throws RdmaException, InterruptedException {
    Greeting greeting = new Greeting(id, new Greeting.Run(end.plan(), end.offer()));
    return end.queuePair().connect(server, carrying(greeting), TIMEOUT);
  }

  private static ConnectionOptions carrying(Greeting greeting) {
    return ConnectionOptions.DEFAULT.withPrivateData(greeting.encode());
  }

  /** The reason that the server gave. Any other failure is thrown again. */
  private static String refusal(RdmaException failure) throws RdmaException {
    if (failure.reason() != RdmaException.Reason.REJECTED
        || Rejections.isByDevice(failure.status())) {
      throw failure;
    }
    return Greeting.decodeRefusal(failure.privateData());
  }

  @Override
  public void close() {
    session.close();
  }
}
