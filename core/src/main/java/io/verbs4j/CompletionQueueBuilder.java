package io.verbs4j;

import io.verbs4j.queues.Completions;
import io.verbs4j.values.Checks;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Builds a {@link CompletionQueue}. For one thread. */
public final class CompletionQueueBuilder {
  @Nullable CompletionChannel channel;
  @Nullable Object attachment;

  private final Device device;
  private final int capacity;
  private Set<CompletionField> fields = CompletionField.STANDARD;
  private int vector;
  private boolean singleThreaded;
  private boolean ignoreOverrun;

  CompletionQueueBuilder(Device device, int capacity) {
    this.device = device;
    this.capacity = capacity;
  }

  /** Chooses the optional fields, in place of the standard ones. */
  public CompletionQueueBuilder fields(CompletionField... chosen) {
    return fields(Set.copyOf(List.of(chosen)));
  }

  /** Chooses the optional fields, in place of the standard ones. */
  public CompletionQueueBuilder fields(Set<CompletionField> chosen) {
    fields = Set.copyOf(chosen);
    return this;
  }

  /** Sends its events to a channel when it has been armed. */
  public CompletionQueueBuilder channel(CompletionChannel value) {
    channel = Objects.requireNonNull(value);
    return this;
  }

  /** Chooses the completion vector, which on a NIC is an interrupt line. */
  public CompletionQueueBuilder vector(int value) {
    vector = value;
    return this;
  }

  /** Sets the queue's first {@linkplain CompletionQueue#attachment attachment}. */
  public CompletionQueueBuilder attachment(Object value) {
    attachment = value;
    return this;
  }

  /**
   * Declares that one thread does nearly all the polling of this queue and the posting to its queue
   * pairs, which then takes no atomic instruction. Calls from other threads stay safe, but each may
   * cost microseconds. Without this a queue starts the same way, and changes to an ordinary lock
   * once other threads have called a few times.
   */
  public CompletionQueueBuilder singleThreaded() {
    singleThreaded = true;
    return this;
  }

  /** Makes a full queue drop new entries, where it would otherwise fail. */
  public CompletionQueueBuilder ignoreOverrun() {
    ignoreOverrun = true;
    return this;
  }

  /**
   * Creates the queue, which the caller closes after its queue pairs.
   *
   * @throws IllegalArgumentException if the capacity or the vector is beyond the device's limit
   * @throws RdmaException if the device lacks the resources, or the feature that a timestamp field
   *     needs
   */
  public CompletionQueue build() throws RdmaException {
    DeviceInfo info = device.info();
    Checks.withinLimit("the capacity", capacity, 1, info, Limit.COMPLETION_QUEUE_DEPTH);
    Checks.inRange("the vector", vector, 0, (int) info.limit(Limit.COMPLETION_VECTORS) - 1);
    if (fields.contains(CompletionField.TIMESTAMP)) {
      Checks.supported(info, Feature.TIMESTAMPS);
    }
    if (fields.contains(CompletionField.WALL_CLOCK)) {
      Checks.supported(info, Feature.WALL_CLOCK_TIMESTAMPS);
    }
    return device.create(() -> new CompletionQueue(device, this));
  }

  Completions.Shape shape(@Nullable Runnable announcer) {
    return new Completions.Shape(
        capacity, fields, vector, singleThreaded, ignoreOverrun, announcer);
  }
}
