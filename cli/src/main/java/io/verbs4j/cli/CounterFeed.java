package io.verbs4j.cli;

import com.sun.tools.attach.AttachNotSupportedException;
import com.sun.tools.attach.VirtualMachine;
import io.verbs4j.cli.support.CommandFailure;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import javax.management.remote.JMXConnector;
import javax.management.remote.JMXConnectorFactory;
import javax.management.remote.JMXServiceURL;
import jdk.jfr.consumer.RecordedEvent;
import jdk.management.jfr.RemoteRecordingStream;
import org.jspecify.annotations.Nullable;

/** The counters of another JVM, read from a flight recording that lasts as long as this does. */
final class CounterFeed implements AutoCloseable {
  private static final String DEVICE_EVENT = "verbs4j.DeviceCounter";
  private static final String AGENT_EVENT = "verbs4j.AgentCounter";
  private static final String PROVIDER_EVENT = "verbs4j.ProviderCounter";
  private static final String QUEUE_PAIR_EVENT = "verbs4j.QueuePairCounter";

  /** The recorder passes events on about once a second, and later on a busy host. */
  private static final Duration LONGEST_DELAY = Duration.ofSeconds(10);

  /** A provider, a device handle, or one of a handle's queue pairs with its peer's address. */
  record Source(
      String name, boolean isProvider, @Nullable Integer queuePair, @Nullable String peer) {
    static Source ofProvider(RecordedEvent event) {
      return new Source(event.getString("provider"), true, null, null);
    }

    static Source ofDevice(RecordedEvent event) {
      return new Source(event.getString("device"), false, null, null);
    }

    static Source ofQueuePair(RecordedEvent event) {
      // The process may run an older release.
      String peer = event.hasField("peer") ? event.getString("peer") : null;
      return new Source(event.getString("device"), false, event.getInt("queuePair"), peer);
    }
  }

  record Report(Instant time, Map<Source, Map<String, Long>> counters) {
    double rateSince(Report earlier, Source source, String name) {
      double seconds = Duration.between(earlier.time, time).toNanos() / 1e9;
      return (value(source, name) - earlier.value(source, name)) / seconds;
    }

    private long value(Source source, String name) {
      return counters.getOrDefault(source, Map.of()).getOrDefault(name, 0L);
    }
  }

  private record Sample(Instant time, Source source, String name, long value) {}

  private final Duration interval;
  private final ProcessHandle process;
  private final JMXConnector connector;
  private final RemoteRecordingStream stream;
  private final BlockingQueue<Sample> samples = new LinkedBlockingQueue<>();
  private final Thread ending = new Thread(this::end);
  private @Nullable Sample ahead;

  @SuppressWarnings("BanJNDI") // The address comes from a process of this same user.
  CounterFeed(long pid, Duration interval, boolean queuePairs, boolean totals) throws IOException {
    this.interval = interval;
    process =
        ProcessHandle.of(pid).orElseThrow(() -> new CommandFailure("there is no process " + pid));
    connector = JMXConnectorFactory.connect(managementAddress(process));
    stream = new RemoteRecordingStream(connector.getMBeanServerConnection());
    // A recording that an interrupted command left behind would run for the life of its JVM.
    Runtime.getRuntime().addShutdownHook(ending);
    stream.setMaxAge(LONGEST_DELAY.plus(interval));
    for (String name : List.of(DEVICE_EVENT, AGENT_EVENT)) {
      stream.enable(name).withPeriod(interval);
      stream.onEvent(name, event -> add(event, Source.ofDevice(event)));
    }
    if (queuePairs) {
      stream.enable(QUEUE_PAIR_EVENT).withPeriod(interval);
    }
    stream.onEvent(QUEUE_PAIR_EVENT, event -> add(event, Source.ofQueuePair(event)));
    if (totals) {
      stream.enable(PROVIDER_EVENT).withPeriod(interval);
      stream.onEvent(PROVIDER_EVENT, event -> add(event, Source.ofProvider(event)));
    }
    stream.startAsync();
  }

  /** The next round of samples, or null if none comes. It is whole once the one after it begins. */
  @Nullable Report next() throws InterruptedException {
    Sample first = ahead != null ? ahead : take();
    if (first == null) {
      return null;
    }
    Instant end = first.time.plus(interval.dividedBy(2));
    Map<Source, Map<String, Long>> counters = new LinkedHashMap<>();
    for (ahead = first; ahead != null && ahead.time.isBefore(end); ahead = take()) {
      counters
          .computeIfAbsent(ahead.source, _ -> new LinkedHashMap<>())
          .put(ahead.name, ahead.value);
    }
    return new Report(first.time, counters);
  }

  private @Nullable Sample take() throws InterruptedException {
    long deadline = System.nanoTime() + interval.plus(LONGEST_DELAY).toNanos();
    Sample sample;
    do {
      sample = samples.poll(100, TimeUnit.MILLISECONDS);
    } while (sample == null && process.isAlive() && deadline - System.nanoTime() > 0);
    return sample;
  }

  private void add(RecordedEvent event, Source source) {
    samples.add(
        new Sample(
            event.getStartTime(), source, event.getString("counter"), event.getLong("value")));
  }

  private static JMXServiceURL managementAddress(ProcessHandle process) {
    String id = Long.toString(process.pid());
    // Attaching sends a signal, which would end a process that is not a JVM.
    if (!process.info().user().equals(ProcessHandle.current().info().user())
        || VirtualMachine.list().stream().noneMatch(machine -> machine.id().equals(id))) {
      throw new CommandFailure("process " + id + " is not a JVM of this user");
    }
    try {
      VirtualMachine machine = VirtualMachine.attach(id);
      try {
        return new JMXServiceURL(machine.startLocalManagementAgent());
      } finally {
        machine.detach();
      }
    } catch (AttachNotSupportedException | IOException e) {
      throw new CommandFailure("cannot attach to process " + id + ": " + e.getMessage(), e);
    }
  }

  @Override
  public void close() {
    Runtime.getRuntime().removeShutdownHook(ending);
    end();
  }

  private void end() {
    stream.close();
    try {
      connector.close();
    } catch (IOException processEnded) {
      // Its recording went with it.
    }
  }
}
