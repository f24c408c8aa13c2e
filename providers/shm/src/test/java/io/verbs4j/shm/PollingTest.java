package io.verbs4j.shm;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.Access;
import io.verbs4j.CompletionHandler;
import io.verbs4j.Device;
import io.verbs4j.DeviceOptions;
import io.verbs4j.MemoryRegion;
import io.verbs4j.QueuePair;
import io.verbs4j.QueuePairType;
import io.verbs4j.Rdma;
import io.verbs4j.RdmaException;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** One thread polls both ends, so the shortcuts of a poll are taken in a known order. */
@EnabledOnOs(OS.LINUX)
@Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class PollingTest {
  @AutoClose private Device device;
  private MemoryRegion region;
  private int received;
  private int sent;

  @BeforeEach
  void open() throws RdmaException {
    device = Rdma.open(DeviceOptions.DEFAULT.withProviders("shm"));
    region = device.defaultDomain().allocate(4096, Access.LOCAL_WRITE, Access.REMOTE_WRITE);
  }

  @Test
  void aReplyFreesTheOnlySlotForTheAnswerToIt() throws Exception {
    List<QueuePair> ends = connect(QueuePairType.RELIABLE_CONNECTED, 1);
    CompletionHandler answer =
        completion -> {
          assertThat(completion.isSuccess()).isTrue();
          if (completion.isReceive()) {
            received++;
            completion.queuePair().postReceive(0, region, 64, 8);
            assertThat(completion.queuePair().tryPostSend(1, region, 0, 8)).isTrue();
          }
        };

    ends.getFirst().postSend(1, region, 0, 8);
    while (received < 20_000) {
      for (int poll = 0; poll < 8; poll++) {
        ends.get(poll / 4).sendCompletions().poll(answer, 16);
      }
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"RELIABLE_CONNECTED", "UNRELIABLE_CONNECTED"})
  void aProgramThatPollsForItsOwnWritesOneByOneHearsItsPeer(QueuePairType type) throws Exception {
    List<QueuePair> ends = connect(type, 16);
    QueuePair writer = ends.getFirst();
    CompletionHandler count =
        completion -> {
          assertThat(completion.isSuccess()).isTrue();
          if (completion.isReceive()) {
            received++;
            writer.postReceive(0, region, 64, 8);
          } else {
            sent++;
          }
        };
    Runnable write =
        () -> {
          int before = sent;
          writer.postWrite(1, region, 0, 8, region.remote(), 1024);
          while (sent == before) {
            ends.getLast().sendCompletions().poll(_ -> {}, 16);
            writer.sendCompletions().poll(count, 1);
          }
        };

    for (int message = 1; message <= 20; message++) {
      for (int i = 0; i < 200; i++) {
        write.run();
      }
      ends.getLast().postSend(1, region, 128, 8);
      for (int i = 0; i < 8; i++) {
        write.run();
      }
      assertThat(received).isEqualTo(message);
    }
  }

  /** Both have sent a message, so neither is still waiting to meet the other. */
  private List<QueuePair> connect(QueuePairType type, int depth) throws Exception {
    List<QueuePair> ends = List.of(queuePair(type, depth), queuePair(type, depth));
    for (int i = 0; i < 2; i++) {
      ends.get(i).connect(ends.get(1 - i).address());
      for (int receive = 0; receive < 8; receive++) {
        ends.get(i).postReceive(0, region, 64, 8);
      }
    }
    for (QueuePair end : ends) {
      end.postSend(1, region, 0, 8);
    }
    for (QueuePair end : ends) {
      end.sendCompletions().awaitSuccess(Rdma.FOREVER);
      end.sendCompletions().awaitSuccess(Rdma.FOREVER);
    }
    return ends;
  }

  private QueuePair queuePair(QueuePairType type, int depth) throws RdmaException {
    return device
        .defaultDomain()
        .queuePair()
        .type(type)
        .completions(device.newCompletionQueue(256))
        .depth(depth, 16)
        .build();
  }
}
