package io.verbs4j.conformance.data;

import static io.verbs4j.Access.LOCAL_WRITE;
import static io.verbs4j.Access.REMOTE_ATOMIC;
import static io.verbs4j.Access.REMOTE_READ;
import static io.verbs4j.Access.REMOTE_WRITE;
import static io.verbs4j.Access.WINDOW_BIND;
import static io.verbs4j.Access.ZERO_BASED;
import static io.verbs4j.Attribute.ACK_TIMEOUT;
import static io.verbs4j.Attribute.RETRY_COUNT;
import static io.verbs4j.Attribute.RNR_TIMER;
import static io.verbs4j.QueuePairState.ERROR;
import static io.verbs4j.QueuePairState.INIT;
import static io.verbs4j.QueuePairState.READY_TO_RECEIVE;
import static io.verbs4j.QueuePairState.READY_TO_SEND;
import static io.verbs4j.QueuePairState.RESET;
import static io.verbs4j.QueuePairState.SEND_QUEUE_DRAINED;
import static io.verbs4j.QueuePairState.SEND_QUEUE_ERROR;
import static io.verbs4j.QueuePairType.RELIABLE_CONNECTED;
import static io.verbs4j.QueuePairType.UNRELIABLE_CONNECTED;
import static io.verbs4j.QueuePairType.UNRELIABLE_DATAGRAM;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.verbs4j.Access;
import io.verbs4j.Attributes;
import io.verbs4j.CompletionOpcode;
import io.verbs4j.CompletionStatus;
import io.verbs4j.QueuePairState;
import io.verbs4j.QueuePairType;
import io.verbs4j.conformance.harness.Conformance;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The codes are those of libibverbs, so that logs and C peers agree on them. */
@Tag(Conformance.TAG)
class NumberingTest {
  @Test
  @Tag("NUM-1")
  void statuses() {
    assertThat(CompletionStatus.values())
        .extracting(status -> status + " " + status.code())
        .containsExactly(
            "SUCCESS 0",
            "LOCAL_LENGTH_ERROR 1",
            "LOCAL_OPERATION_ERROR 2",
            "LOCAL_PROTECTION_ERROR 4",
            "FLUSHED 5",
            "WINDOW_BIND_ERROR 6",
            "BAD_RESPONSE 7",
            "LOCAL_ACCESS_ERROR 8",
            "REMOTE_INVALID_REQUEST 9",
            "REMOTE_ACCESS_ERROR 10",
            "REMOTE_OPERATION_ERROR 11",
            "RETRY_EXCEEDED 12",
            "RNR_RETRY_EXCEEDED 13",
            "REMOTE_ABORT 16",
            "FATAL_ERROR 19",
            "RESPONSE_TIMEOUT 20",
            "GENERAL_ERROR 21");
  }

  @Test
  @Tag("NUM-2")
  void completionOpcodes() {
    assertThat(CompletionOpcode.values())
        .extracting(opcode -> opcode + " " + opcode.code())
        .containsExactly(
            "SEND 0",
            "RDMA_WRITE 1",
            "RDMA_READ 2",
            "COMPARE_AND_SWAP 3",
            "FETCH_AND_ADD 4",
            "BIND_WINDOW 5",
            "LOCAL_INVALIDATE 6",
            "RECEIVE 128",
            "RECEIVE_WRITE_IMMEDIATE 129");
  }

  @Test
  @Tag("NUM-3")
  void rightsStatesAndTypes() {
    assertThat(
            List.of(
                LOCAL_WRITE,
                REMOTE_WRITE,
                REMOTE_READ,
                REMOTE_ATOMIC,
                WINDOW_BIND,
                ZERO_BASED,
                Access.ON_DEMAND))
        .extracting(Access::code)
        .containsExactly(1, 2, 4, 8, 16, 32, 64);
    assertThat(
            List.of(
                RESET,
                INIT,
                READY_TO_RECEIVE,
                READY_TO_SEND,
                SEND_QUEUE_DRAINED,
                SEND_QUEUE_ERROR,
                ERROR))
        .extracting(QueuePairState::code)
        .containsExactly(0, 1, 2, 3, 4, 5, 6);
    assertThat(List.of(RELIABLE_CONNECTED, UNRELIABLE_CONNECTED, UNRELIABLE_DATAGRAM))
        .extracting(QueuePairType::code)
        .containsExactly(2, 3, 4);
  }

  @Test
  @Tag("RTY-3")
  void anRnrTimerIsRoundedUpToTheNextOfThirtyTwoValues() {
    long[] tensOfMicros = {
      1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512, 768, 1024, 1536, 2048,
      3072, 4096, 6144, 8192, 12288, 16384, 24576, 32768, 49152, 65536
    };
    Duration below = Duration.ZERO;
    for (long value : tensOfMicros) {
      Duration timer = Duration.ofNanos(value * 10_000);
      assertThat(Attributes.of(RNR_TIMER, timer).get(RNR_TIMER)).isEqualTo(timer);
      assertThat(Attributes.of(RNR_TIMER, below.plusNanos(1)).get(RNR_TIMER)).isEqualTo(timer);
      below = timer;
    }
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Attributes.of(RNR_TIMER, Duration.ofMillis(656)));
  }

  @Test
  @Tag("RTY-4")
  void anAcknowledgementTimeoutIsRoundedUpToAPowerOfTwo() {
    for (int code = 1; code < 32; code++) {
      Duration timeout = Duration.ofNanos(4096L << code);
      assertThat(Attributes.of(ACK_TIMEOUT, timeout.minusNanos(1)).get(ACK_TIMEOUT))
          .isEqualTo(timeout);
    }
    assertThat(Attributes.of(ACK_TIMEOUT, Duration.ZERO).get(ACK_TIMEOUT)).isZero();
    assertThatIllegalArgumentException().isThrownBy(() -> Attributes.of(RETRY_COUNT, 8));
  }
}
