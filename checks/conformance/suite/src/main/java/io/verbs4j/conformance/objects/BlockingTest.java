package io.verbs4j.conformance.objects;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.verbs4j.CompletionChannel;
import io.verbs4j.CompletionQueue;
import io.verbs4j.Connection;
import io.verbs4j.ConnectionOptions;
import io.verbs4j.Device;
import io.verbs4j.EventChannel;
import io.verbs4j.Listener;
import io.verbs4j.PortSpace;
import io.verbs4j.QueuePair;
import io.verbs4j.Rdma;
import io.verbs4j.RdmaException;
import io.verbs4j.RdmaException.Reason;
import io.verbs4j.WaitSet;
import io.verbs4j.conformance.harness.Conformance;
import io.verbs4j.conformance.harness.Side;
import io.verbs4j.conformance.harness.Task;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** What every wait has in common. */
class BlockingTest extends Conformance {
  /** The calls that wait. */
  enum Wait {
    COMPLETION_QUEUE,
    COMPLETION_CHANNEL,
    ASYNC_EVENTS,
    EVENT_CHANNEL,
    LISTENER,
    WAIT_SET,
    CONNECT,
    DISCONNECT
  }

  private interface Call {
    /** Returns whether what it waited for came. */
    boolean await(Duration timeout) throws Exception;
  }

  /** A wait for what never comes, and the object that it is on. */
  private record Idle(AutoCloseable object, Call call) {}

  @ParameterizedTest
  @EnumSource
  void aWaitEndsAtItsDeadlineAndNotBefore(Wait kind) throws Exception {
    a.run(side -> {
      Idle idle = prepare(side, kind);
      long start = System.nanoTime();
      assertThat(idle.call.await(side.pause())).isFalse();
      assertThat(Duration.ofNanos(System.nanoTime() - start))
          .isBetween(side.pause(), side.patience());
      assertThat(prepare(side, kind).call.await(Duration.ZERO)).isFalse();
    });
  }

  @ParameterizedTest
  @EnumSource
  void aWaitEndsOnAnInterruptThatComesDuringOrBeforeIt(Wait kind) throws Exception {
    a.run(side -> {
      Idle during = prepare(side, kind);
      Task<Boolean> waiting = Task.start(side, () -> during.call.await(Rdma.FOREVER)).asleep();
      waiting.interrupt();
      assertThrows(InterruptedException.class, waiting::get);

      Idle before = prepare(side, kind);
      Thread.currentThread().interrupt();
      assertThrows(InterruptedException.class, () -> before.call.await(side.patience()));
      assertThat(Thread.interrupted()).isFalse();
    });
  }

  @ParameterizedTest
  @EnumSource
  @Tag("F-6")
  void aWaitEndsWithAnExceptionWhenItsObjectIsClosed(Wait kind) throws Exception {
    a.run(side -> {
      Idle idle = prepare(side, kind);
      Task<Boolean> waiting = Task.start(side, () -> idle.call.await(Rdma.FOREVER)).asleep();
      idle.object.close();
      assertThatIllegalStateException().isThrownBy(waiting::get).withMessageEndingWith("is closed");
    });
  }

  @ParameterizedTest
  @EnumSource(
      mode = EnumSource.Mode.EXCLUDE,
      names = {"EVENT_CHANNEL", "WAIT_SET", "ASYNC_EVENTS"})
  @Tag("F-6")
  void aWaitEndsWithAnExceptionWhenItsDeviceIsClosed(Wait kind) throws Exception {
    a.run(side -> {
      Idle idle = prepare(side, kind);
      Task<Boolean> waiting = Task.start(side, () -> idle.call.await(Rdma.FOREVER)).asleep();
      side.device().close();
      assertThatIllegalStateException().isThrownBy(waiting::get).withMessageEndingWith("is closed");
    });
  }

  @ParameterizedTest
  @EnumSource
  void aVirtualThreadThatWaitsFreesItsCarrier(Wait kind) throws Exception {
    a.run(side -> {
      List<Task<Boolean>> waiting = new ArrayList<>();
      // If each kept its carrier, the last would never start.
      for (int i = 0; i <= Runtime.getRuntime().availableProcessors(); i++) {
        Idle idle = prepare(side, kind);
        waiting.add(Task.startVirtual(side, () -> idle.call.await(Rdma.FOREVER)).asleep());
      }
      for (Task<Boolean> task : waiting) {
        task.interrupt();
        assertThrows(InterruptedException.class, task::get);
      }
    });
  }

  private static Idle prepare(Side side, Wait kind) throws Exception {
    Device device = side.device();
    return switch (kind) {
      case COMPLETION_QUEUE -> {
        CompletionQueue queue = device.newCompletionQueue(4);
        yield new Idle(queue, timeout -> queue.await(completion -> {}, 1, timeout) > 0);
      }
      case COMPLETION_CHANNEL -> {
        CompletionChannel channel = device.newCompletionChannel();
        yield new Idle(channel, timeout -> channel.await(timeout) != null);
      }
      case ASYNC_EVENTS -> new Idle(device, timeout -> device.events().await(timeout) != null);
      case EVENT_CHANNEL -> {
        EventChannel channel = side.own(Rdma.newEventChannel());
        yield new Idle(channel, timeout -> channel.await(timeout) != null);
      }
      case LISTENER -> {
        Listener listener = device.listen(side.anyPort());
        yield new Idle(listener, timeout -> listener.await(timeout) != null);
      }
      case WAIT_SET -> {
        WaitSet set = side.own(Rdma.newWaitSet());
        set.add(device.newCompletionQueue(4));
        yield new Idle(set, timeout -> set.await((member, attachment) -> {}, timeout) > 0);
      }
      case CONNECT -> unansweredConnect(side);
      case DISCONNECT -> {
        Connection connection = device.newConnection(PortSpace.RELIABLE, ConnectionOptions.DEFAULT);
        yield new Idle(connection, connection::awaitDisconnect);
      }
    };
  }

  private static Idle unansweredConnect(Side side) throws Exception {
    Listener silent = side.own(Rdma.open(side.options())).listen(side.anyPort());
    Connection connection =
        side.device().newConnection(PortSpace.RELIABLE, ConnectionOptions.DEFAULT);
    connection.resolve(silent.address(), side.patience());
    QueuePair queuePair = side.builder().build();
    return new Idle(
        connection,
        timeout -> {
          try {
            connection.connect(queuePair, timeout);
            return true;
          } catch (RdmaException e) {
            assertThat(e.reason()).isEqualTo(Reason.TIMED_OUT);
            return false;
          }
        });
  }
}
