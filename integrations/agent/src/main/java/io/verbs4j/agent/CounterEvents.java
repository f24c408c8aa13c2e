package io.verbs4j.agent;

import io.verbs4j.agent.sockets.Counters;
import jdk.jfr.Category;
import jdk.jfr.Event;
import jdk.jfr.FlightRecorder;
import jdk.jfr.FlightRecorderListener;
import jdk.jfr.Label;
import jdk.jfr.Name;
import jdk.jfr.Period;
import jdk.jfr.StackTrace;

/** Gives the counters to Flight Recorder once a recorder starts, and so to {@code verbs4j stat}. */
final class CounterEvents implements FlightRecorderListener {
  @Name("verbs4j.AgentCounter")
  @Label("Agent Counter")
  @Category("verbs4j")
  @StackTrace(false)
  @Period("10 s")
  static final class Counter extends Event {
    @Label("Path")
    String device = "";

    @Label("Counter")
    String counter = "";

    @Label("Value")
    long value;
  }

  private CounterEvents() {}

  static void follow() {
    FlightRecorder.addListener(new CounterEvents());
  }

  @Override
  public void recorderInitialized(FlightRecorder recorder) {
    FlightRecorder.addPeriodicEvent(Counter.class, CounterEvents::record);
  }

  private static void record() {
    Counters.read()
        .forEach((path, counters) ->
            counters.forEach((name, value) -> {
              Counter event = new Counter();
              event.device = "agent " + path;
              event.counter = name;
              event.value = value;
              event.commit();
            }));
  }
}
