package io.verbs4j.monitoring;

import io.verbs4j.Rdma;
import io.verbs4j.RdmaException;
import io.verbs4j.Route;
import io.verbs4j.support.HostPort;
import java.util.List;
import java.util.Map;
import jdk.jfr.Category;
import jdk.jfr.Description;
import jdk.jfr.Enabled;
import jdk.jfr.Event;
import jdk.jfr.FlightRecorder;
import jdk.jfr.Label;
import jdk.jfr.Name;
import jdk.jfr.Period;
import jdk.jfr.StackTrace;
import org.jspecify.annotations.Nullable;

/** The Flight Recorder events. Use it only while {@link RecorderWatch#isHooked}. */
final class FlightEvents {
  @Category("verbs4j")
  @StackTrace(false)
  abstract static class DeviceEvent extends Event {
    @Label("Device")
    String device = "";
  }

  @Name("verbs4j.Connection")
  @Label("RDMA Connection")
  @Description("A connection was established, was disconnected or failed")
  static final class ConnectionChange extends DeviceEvent {
    @Label("Change")
    String change = "";

    @Label("Local Address")
    @Nullable String local;

    @Label("Peer Address")
    @Nullable String peer;

    @Label("Cause")
    @Nullable String cause;
  }

  @Name("verbs4j.Error")
  @Label("RDMA Error")
  @Description("A queue pair failed, or a completion queue overran")
  static final class Failure extends DeviceEvent {
    @Label("Subject")
    String subject = "";

    @Label("Reason")
    String reason = "";

    @Label("Message")
    @Nullable String message;
  }

  abstract static class Counter extends DeviceEvent {
    @Label("Counter")
    String counter = "";

    @Label("Value")
    long value;
  }

  @Name("verbs4j.DeviceCounter")
  @Label("RDMA Device Counter")
  @Period("10 s")
  static final class DeviceCounter extends Counter {}

  @Name("verbs4j.QueuePairCounter")
  @Label("RDMA Queue Pair Counter")
  @Description("A counter that is not zero, or else the first counter")
  @Period("10 s")
  @Enabled(false)
  static final class QueuePairCounter extends Counter {
    @Label("Queue Pair")
    int queuePair;

    @Label("Peer Address")
    @Nullable String peer;
  }

  @Name("verbs4j.ProviderCounter")
  @Label("RDMA Provider Counter")
  @Description("A total of the whole process")
  @Category("verbs4j")
  @StackTrace(false)
  @Period("10 s")
  static final class ProviderCounter extends Event {
    @Label("Provider")
    String provider = "";

    @Label("Counter")
    String counter = "";

    @Label("Value")
    long value;
  }

  private static final Runnable DEVICE_HOOK = FlightEvents::recordDevices;
  private static final Runnable PROVIDER_HOOK = FlightEvents::recordProviders;
  private static final Runnable QUEUE_PAIR_HOOK = FlightEvents::recordQueuePairs;

  private FlightEvents() {}

  static void hook() {
    FlightRecorder.register(ConnectionChange.class);
    FlightRecorder.register(Failure.class);
    FlightRecorder.addPeriodicEvent(DeviceCounter.class, DEVICE_HOOK);
    FlightRecorder.addPeriodicEvent(ProviderCounter.class, PROVIDER_HOOK);
    FlightRecorder.addPeriodicEvent(QueuePairCounter.class, QUEUE_PAIR_HOOK);
  }

  static void unhook() {
    FlightRecorder.removePeriodicEvent(DEVICE_HOOK);
    FlightRecorder.removePeriodicEvent(PROVIDER_HOOK);
    FlightRecorder.removePeriodicEvent(QUEUE_PAIR_HOOK);
  }

  static void connectionChanged(
      DeviceMonitor device, String change, @Nullable Route route, @Nullable RdmaException cause) {
    ConnectionChange event = new ConnectionChange();
    event.device = device.label;
    event.change = change;
    event.local = route == null ? null : HostPort.text(route.source());
    event.peer = route == null ? null : HostPort.text(route.destination());
    event.cause = cause == null ? null : cause.getMessage();
    event.commit();
  }

  static void failed(DeviceMonitor device, Object subject, RdmaException cause) {
    Failure event = new Failure();
    event.device = device.label;
    event.subject = subject.toString();
    event.reason = cause.reason().name();
    event.message = cause.getMessage();
    event.commit();
  }

  private static void recordDevices() {
    for (DeviceMonitor device : Monitoring.openDevices()) {
      device
          .deviceCounters()
          .entrySet()
          .forEach(count -> record(new DeviceCounter(), device, count));
    }
  }

  private static void recordProviders() {
    for (Map.Entry<String, Map<String, Long>> provider : Rdma.counters().entrySet()) {
      for (Map.Entry<String, Long> count : provider.getValue().entrySet()) {
        ProviderCounter event = new ProviderCounter();
        event.provider = provider.getKey();
        event.counter = count.getKey();
        event.value = count.getValue();
        event.commit();
      }
    }
  }

  private static void recordQueuePairs() {
    for (DeviceMonitor device : Monitoring.openDevices()) {
      for (DeviceMonitor.Counted each : device.queuePairs()) {
        List<Map.Entry<String, Long>> all = List.copyOf(each.queuePair().counters().entrySet());
        List<Map.Entry<String, Long>> used =
            all.stream().filter(count -> count.getValue() != 0).toList();
        // An idle queue pair still gets one event, which shows its peer.
        for (Map.Entry<String, Long> count : used.isEmpty() ? all.subList(0, 1) : used) {
          QueuePairCounter event = new QueuePairCounter();
          event.queuePair = each.queuePair().number();
          event.peer = each.peer();
          record(event, device, count);
        }
      }
    }
  }

  private static void record(Counter event, DeviceMonitor device, Map.Entry<String, Long> count) {
    event.device = device.label;
    event.counter = count.getKey();
    event.value = count.getValue();
    event.commit();
  }
}
