package io.verbs4j.conformance.completion;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.verbs4j.AddressHandle;
import io.verbs4j.AddressPath;
import io.verbs4j.Completion;
import io.verbs4j.CompletionField;
import io.verbs4j.CompletionHandler;
import io.verbs4j.CompletionOpcode;
import io.verbs4j.CompletionQueueBuilder;
import io.verbs4j.CompletionStatus;
import io.verbs4j.Feature;
import io.verbs4j.QueuePairAddress;
import io.verbs4j.QueuePairBuilder;
import io.verbs4j.RdmaException;
import io.verbs4j.RdmaException.Reason;
import io.verbs4j.conformance.harness.Needs;
import io.verbs4j.conformance.harness.Shape;
import io.verbs4j.conformance.harness.Side;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class FieldTest extends QueueConformance {
  private static final long CLOCK_SLACK_NANOS = 1_000_000;

  @Test
  @Tag("WC-6")
  void theDefaultFieldsAreThoseOfAClassicCompletion() throws Exception {
    connectTo(side -> side.device().completionQueue(4));
    deliver(1);
    b.run(side -> {
      assertThat(queue(side).fields())
          .isEqualTo(
              EnumSet.complementOf(
                  EnumSet.of(CompletionField.TIMESTAMP, CompletionField.WALL_CLOCK)));
      assertThat(queue(side).poll(completion -> checkFields(side, completion), 4)).isOne();
    });
  }

  @ParameterizedTest
  @EnumSource
  @Tag("WC-6")
  @Tag("WC-7")
  void aFieldCanBeReadAloneOrIsRefusedAtCreation(CompletionField field) throws Exception {
    if (!b.<Boolean>call(side -> offers(side, field))) {
      b.run(side -> {
        CompletionQueueBuilder builder = side.device().completionQueue(4).fields(field);
        assertThat(assertThrows(RdmaException.class, builder::build).reason())
            .isEqualTo(Reason.UNSUPPORTED);
      });
      return;
    }
    connectTo(side -> side.device().completionQueue(4).fields(field));
    deliver(1);
    b.run(side ->
        assertThat(queue(side).poll(completion -> checkFields(side, completion), 4)).isOne());
  }

  @Test
  @Tag("WC-7")
  void idStatusOpcodeAndFlagsNeedNoField() throws Exception {
    connectTo(side -> side.device().completionQueue(4).fields());
    deliver(Long.MIN_VALUE);
    b.run(side -> {
      CompletionHandler check =
          completion -> {
            assertThat(completion.id()).isEqualTo(Long.MIN_VALUE);
            assertThat(completion.status()).isEqualTo(CompletionStatus.SUCCESS);
            assertThat(completion.opcode()).isEqualTo(CompletionOpcode.RECEIVE);
            assertThat(completion.queuePair()).isSameAs(side.queuePair());
            assertThat(completion.vendorError()).isZero();
            assertThat(completion.hasImmediate() || completion.hasInvalidatedKey()).isFalse();
            checkFields(side, completion);
          };
      assertThat(queue(side).poll(check, 4)).isOne();
    });
  }

  @Test
  @Tag("WC-5")
  @Needs(Feature.UNRELIABLE_DATAGRAM)
  void aDatagramNamesItsSender() throws Exception {
    QueuePairAddress from = datagrams(a, Side.MAIN, Shape.DEFAULT);
    QueuePairAddress to = datagrams(b, Side.MAIN, Shape.DEFAULT);
    b.run(side -> side.queuePair().postReceive(1, side.region(), 0, 64));
    a.run(side -> {
      AddressHandle path =
          side.domain().newAddressHandle(AddressPath.to(to.gid()).withLid(to.lid()));
      side.queuePair()
          .postSendTo(
              2, side.region(), 0, 8, path, to.number(), QueuePairBuilder.DEFAULT_QUEUE_KEY);
    });
    b.run(side -> {
      CompletionHandler check =
          completion -> {
            assertThat(completion.sourceQueuePairNumber()).isEqualTo(from.number());
            assertThat(completion.sourceLid()).isEqualTo(from.lid());
            assertThat(completion.hasGlobalHeader()).isTrue();
          };
      assertThat(side.queuePair().receiveCompletions().await(check, 1, side.patience())).isOne();
    });
  }

  @Test
  @Tag("WC-8")
  @Needs(Feature.TIMESTAMPS)
  @Tag(SELFTEST)
  void timestampsCountDeviceTicksFromCompletionToCompletion() throws Exception {
    connectTo(side -> side.device().completionQueue(4).fields(CompletionField.TIMESTAMP));
    long start = System.nanoTime();
    deliver(1);
    long gap = b.call(side -> side.pause().toNanos());
    Thread.sleep(Duration.ofNanos(gap));
    deliver(2);
    long whole = System.nanoTime() - start;
    b.run(side -> {
      List<Long> ticks = new ArrayList<>();
      queue(side).poll(completion -> ticks.add(completion.timestamp()), 4);
      double nanos = (ticks.get(1) - ticks.get(0)) * 1e9 / side.info().ticksPerSecond();
      assertThat((long) nanos).isBetween(gap, whole);
    });
  }

  @Test
  @Tag("WC-8")
  @Needs(Feature.WALL_CLOCK_TIMESTAMPS)
  @Tag(SELFTEST)
  void theWallClockIsTheTimeOfCompletionAndNotOfPolling() throws Exception {
    connectTo(side -> side.device().completionQueue(4).fields(CompletionField.WALL_CLOCK));
    Instant before = b.call(side -> Instant.now().minusNanos(CLOCK_SLACK_NANOS));
    deliver(1);
    b.run(side -> {
      Instant after = Instant.now().plusNanos(CLOCK_SLACK_NANOS);
      Thread.sleep(side.pause());
      CompletionHandler check =
          completion ->
              assertThat(Instant.EPOCH.plusNanos(completion.wallClockNanos()))
                  .isBetween(before, after);
      assertThat(queue(side).poll(check, 4)).isOne();
    });
  }

  private static boolean offers(Side side, CompletionField field) {
    return switch (field) {
      case TIMESTAMP -> side.info().has(Feature.TIMESTAMPS);
      case WALL_CLOCK -> side.info().has(Feature.WALL_CLOCK_TIMESTAMPS);
      default -> true;
    };
  }

  private static void checkFields(Side side, Completion completion) {
    for (CompletionField field : CompletionField.values()) {
      if (!queue(side).fields().contains(field)) {
        assertThatIllegalStateException()
            .isThrownBy(() -> read(completion, field))
            .withMessageContaining("without the field " + field);
        continue;
      }
      long value = read(completion, field);
      switch (field) {
        case LENGTH -> assertThat(value).isEqualTo(MESSAGE_BYTES);
        case QUEUE_PAIR_NUMBER -> assertThat(value).isEqualTo(side.queuePair().number());
        case SERVICE_LEVEL, PATH_BITS -> assertThat(value).isZero();
        case TIMESTAMP, WALL_CLOCK -> assertThat(value).isNotZero();
        // A plain send between reliable queue pairs leaves these undefined.
        case IMMEDIATE, SOURCE_QUEUE_PAIR, SOURCE_LID, PARTITION_INDEX -> {}
      }
    }
  }

  private static long read(Completion completion, CompletionField field) {
    return switch (field) {
      case LENGTH -> completion.length();
      case IMMEDIATE -> completion.immediate();
      case QUEUE_PAIR_NUMBER -> completion.queuePairNumber();
      case SOURCE_QUEUE_PAIR -> completion.sourceQueuePairNumber();
      case SOURCE_LID -> completion.sourceLid();
      case SERVICE_LEVEL -> completion.serviceLevel();
      case PATH_BITS -> completion.pathBits();
      case PARTITION_INDEX -> completion.partitionIndex();
      case TIMESTAMP -> completion.timestamp();
      case WALL_CLOCK -> completion.wallClockNanos();
    };
  }
}
