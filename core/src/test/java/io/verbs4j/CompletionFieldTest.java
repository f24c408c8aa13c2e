package io.verbs4j;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.verbs4j.scripted.ScriptedDevice;
import io.verbs4j.scripted.ScriptedQueuePair;
import java.util.ArrayDeque;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.function.ToLongFunction;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** What a driver reports is what a handler reads, for each of the 1024 sets of fields. */
class CompletionFieldTest {
  private static final int ENTRIES = 3;
  private static final Map<CompletionField, ToLongFunction<Completion>> READERS =
      Map.of(
          CompletionField.LENGTH, Completion::length,
          CompletionField.IMMEDIATE, Completion::immediate,
          CompletionField.QUEUE_PAIR_NUMBER, Completion::queuePairNumber,
          CompletionField.SOURCE_QUEUE_PAIR, Completion::sourceQueuePairNumber,
          CompletionField.SOURCE_LID, Completion::sourceLid,
          CompletionField.SERVICE_LEVEL, Completion::serviceLevel,
          CompletionField.PATH_BITS, Completion::pathBits,
          CompletionField.PARTITION_INDEX, Completion::partitionIndex,
          CompletionField.TIMESTAMP, Completion::timestamp,
          CompletionField.WALL_CLOCK, Completion::wallClockNanos);

  private final SplittableRandom random = new SplittableRandom(1);
  @AutoClose private Device device;
  private MemoryRegion region;

  @BeforeEach
  void open() throws RdmaException {
    device = Rdma.open(DeviceOptions.DEFAULT.withProviders("nic"));
    region = device.defaultDomain().allocate(8, Access.LOCAL_WRITE);
  }

  @Test
  @Tag("WC-6")
  @Tag("WC-7")
  @Tag("WC-10")
  void everySetGivesItsFieldsAndRefusesTheOthers() throws RdmaException {
    for (int bits = 0; bits < 1 << READERS.size(); bits++) {
      Set<CompletionField> fields = EnumSet.noneOf(CompletionField.class);
      int bit = 1;
      for (CompletionField field : CompletionField.values()) {
        if ((bits & bit) != 0) {
          fields.add(field);
        }
        bit <<= 1;
      }
      assertThat(fields).hasSize(Integer.bitCount(bits));
      try (CompletionQueue queue = device.completionQueue(ENTRIES).fields(fields).build();
          QueuePair queuePair = device.defaultDomain().queuePair().completions(queue).build()) {
        ScriptedQueuePair driver = ScriptedDevice.newest().newestQueuePair;
        // The second round runs over the end of the ring.
        checkRound(queuePair, driver, fields);
        checkRound(queuePair, driver, fields);

        assertThat(driver.tickReads)
            .isEqualTo(fields.contains(CompletionField.TIMESTAMP) ? 2 * ENTRIES : 0);
        assertThat(driver.wallClockReads)
            .isEqualTo(fields.contains(CompletionField.WALL_CLOCK) ? 2 * ENTRIES : 0);
      }
    }
  }

  @Test
  @Tag("WC-6")
  void aTimestampThatTheDeviceLacksFailsCreation() throws RdmaException {
    try (Device plain = Rdma.open(DeviceOptions.DEFAULT.withProviders("software"))) {
      for (CompletionField field : Set.of(CompletionField.TIMESTAMP, CompletionField.WALL_CLOCK)) {
        RdmaException failure = Failure.of(() -> plain.completionQueue(1).fields(field).build());
        assertThat(failure.reason()).isEqualTo(RdmaException.Reason.UNSUPPORTED);
        assertThat(failure).hasMessageContaining("TIMESTAMPS");
      }
    }
  }

  @Test
  @Tag("WC-7")
  void anUnknownStatusKeepsItsCodeAndVendorErrorWithNoFields() throws RdmaException {
    CompletionQueue queue = device.completionQueue(1).fields().build();
    QueuePair queuePair = device.defaultDomain().queuePair().completions(queue).build();
    queuePair.postReceive(-1, region, 0, 8);
    ScriptedDevice.newest().newestQueuePair.failReceive(200, 0xFEDC);

    CompletionHandler check =
        completion -> {
          assertThat(completion.id()).isEqualTo(-1);
          assertThat(completion.status()).isEqualTo(CompletionStatus.GENERAL_ERROR);
          assertThat(completion.statusCode()).isEqualTo(200);
          assertThat(completion.vendorError()).isEqualTo(0xFEDC);
          assertThat(completion.queuePair()).isSameAs(queuePair);
        };
    assertThat(queue.poll(check, 1)).isOne();
  }

  private void checkRound(
      QueuePair queuePair, ScriptedQueuePair driver, Set<CompletionField> fields) {
    Queue<Map<CompletionField, Number>> reported = new ArrayDeque<>();
    for (int id = ENTRIES; id > 0; id--) {
      queuePair.postReceive(id, region, 0, 8);
      reported.add(report(driver));
    }
    CompletionHandler check =
        completion -> {
          assertThat(completion.id()).isEqualTo(reported.size());
          assertThat(completion.isSuccess() && completion.hasImmediate()).isTrue();
          reported.remove().forEach((field, value) -> checkField(completion, fields, field, value));
        };
    assertThat(queuePair.receiveCompletions().poll(check, 16)).isEqualTo(ENTRIES);
  }

  private static void checkField(
      Completion completion, Set<CompletionField> chosen, CompletionField field, Number value) {
    if (chosen.contains(field)) {
      assertThat(READERS.get(field).applyAsLong(completion))
          .as("%s of %s", field, chosen)
          .isEqualTo(value.longValue());
    } else {
      assertThatIllegalStateException()
          .isThrownBy(() -> READERS.get(field).applyAsLong(completion))
          .withMessageContaining(field.name());
    }
  }

  private Map<CompletionField, Number> report(ScriptedQueuePair driver) {
    int length = random.nextInt(Integer.MAX_VALUE);
    int immediate = random.nextInt();
    driver.sourceQueuePairNumber = random.nextInt(1 << 24);
    driver.sourceLid = random.nextInt(1 << 16);
    driver.serviceLevel = random.nextInt(1 << 4);
    driver.pathBits = random.nextInt(1 << 7);
    driver.partitionIndex = random.nextInt(1 << 13);
    driver.ticks = random.nextLong();
    driver.wallClock = random.nextLong();
    driver.receive(length, immediate);

    Map<CompletionField, Number> values = new EnumMap<>(CompletionField.class);
    values.put(CompletionField.LENGTH, length);
    values.put(CompletionField.IMMEDIATE, immediate);
    values.put(CompletionField.QUEUE_PAIR_NUMBER, driver.number());
    values.put(CompletionField.SOURCE_QUEUE_PAIR, driver.sourceQueuePairNumber);
    values.put(CompletionField.SOURCE_LID, driver.sourceLid);
    values.put(CompletionField.SERVICE_LEVEL, driver.serviceLevel);
    values.put(CompletionField.PATH_BITS, driver.pathBits);
    values.put(CompletionField.PARTITION_INDEX, driver.partitionIndex);
    values.put(CompletionField.TIMESTAMP, driver.ticks);
    values.put(CompletionField.WALL_CLOCK, driver.wallClock);
    return values;
  }
}
