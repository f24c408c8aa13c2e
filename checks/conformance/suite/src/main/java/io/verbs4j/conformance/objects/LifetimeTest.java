package io.verbs4j.conformance.objects;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.verbs4j.AddressHandle;
import io.verbs4j.AddressPath;
import io.verbs4j.CompletionChannel;
import io.verbs4j.CompletionQueue;
import io.verbs4j.CompletionStatus;
import io.verbs4j.Connection;
import io.verbs4j.ConnectionOptions;
import io.verbs4j.Device;
import io.verbs4j.EventChannel;
import io.verbs4j.Feature;
import io.verbs4j.Listener;
import io.verbs4j.MemoryRegion;
import io.verbs4j.MemoryWindow;
import io.verbs4j.PortInfo;
import io.verbs4j.PortSpace;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.QueuePair;
import io.verbs4j.QueuePairState;
import io.verbs4j.Rdma;
import io.verbs4j.RdmaException;
import io.verbs4j.RemoteRegion;
import io.verbs4j.SharedReceiveQueue;
import io.verbs4j.conformance.harness.Conformance;
import io.verbs4j.conformance.harness.Needs;
import io.verbs4j.conformance.harness.Side;
import io.verbs4j.conformance.harness.Task;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

@Tag("F-5")
class LifetimeTest extends Conformance {
  /** What can belong to a protection domain. */
  enum Member {
    QUEUE_PAIR(domain -> domain.queuePair().build()),
    REGION(domain -> domain.allocate(64)),
    SHARED_QUEUE(domain -> domain.newSharedReceiveQueue(4), Feature.SHARED_RECEIVE_QUEUE),
    WINDOW(domain -> domain.newWindow(MemoryWindow.Type.TWO), Feature.WINDOWS_TYPE_2),
    ADDRESS_HANDLE(LifetimeTest::handleToItself, Feature.UNRELIABLE_DATAGRAM);

    @SuppressWarnings("ImmutableEnumChecker") // the lambdas have no state
    private final Maker maker;

    @SuppressWarnings("ImmutableEnumChecker") // never written
    private final Feature[] needs;

    Member(Maker maker, Feature... needs) {
      this.maker = maker;
      this.needs = needs;
    }
  }

  private interface Maker {
    AutoCloseable make(ProtectionDomain domain) throws RdmaException;
  }

  @ParameterizedTest
  @EnumSource
  @Tag("OBJ-1")
  @Tag("OBJ-7")
  void aDomainClosesOnlyOnceItIsEmptyAndThenTakesNoMember(Member kind) throws Exception {
    needs(kind.needs);
    a.run(side -> {
      ProtectionDomain domain = side.device().newProtectionDomain();
      AutoCloseable first = kind.maker.make(domain);
      assertRefused(domain, first);
      AutoCloseable second = kind.maker.make(domain);
      first.close();
      assertRefused(domain, second);
      second.close();

      domain.close();
      assertThat(domain.isOpen()).isFalse();
      assertClosed(() -> kind.maker.make(domain));
    });
  }

  @Test
  @Tag("OBJ-2")
  void aCompletionQueueInUseStaysOpenAndWorking() throws Exception {
    connect();
    a.run(side -> assertRefused(side.queuePair().sendCompletions(), side.queuePair()));
    b.run(side -> {
      assertRefused(side.queuePair().receiveCompletions(), side.queuePair());
      side.queuePair().postReceive(1, side.region(), 0, 8);
    });
    a.run(side -> {
      side.queuePair().postSend(2, side.region(), 0, 8);
      side.sent(2);
    });
    b.run(side -> {
      side.received(1);
      side.queuePair().close();
      side.queuePair().receiveCompletions().close();
      assertThat(side.queuePair().receiveCompletions().isOpen()).isFalse();
    });
  }

  @Test
  void aRefusalNamesTheFirstUsersAndCountsTheRest() throws Exception {
    a.run(side -> {
      CompletionQueue queue = side.device().newCompletionQueue(4);
      for (int i = 0; i < 8; i++) {
        side.domain().queuePair().completions(queue).depth(1).build();
      }
      assertThatIllegalStateException()
          .isThrownBy(queue::close)
          .withMessageEndingWith("and 3 more");
    });
  }

  @Test
  void aQueuePairsOwnCompletionQueueClosesWithIt() throws Exception {
    a.run(side -> {
      QueuePair queuePair = side.domain().queuePair().build();
      queuePair.close();
      assertThat(queuePair.sendCompletions().isOpen()).isFalse();
    });
  }

  @Test
  @Tag("OBJ-4")
  @Tag("OBJ-7")
  @Needs(Feature.SHARED_RECEIVE_QUEUE)
  void aSharedQueueClosesOnlyAfterItsQueuePairs() throws Exception {
    a.run(side -> {
      SharedReceiveQueue shared = side.domain().newSharedReceiveQueue(4);
      QueuePair user = side.builder().sharedReceiveQueue(shared).build();
      assertRefused(shared, user);
      shared.postReceive(1, side.region(), 0, 8);
      user.close();

      shared.close();
      assertClosed(() -> side.builder().sharedReceiveQueue(shared).build());
      assertClosed(() -> shared.tryPostReceive(2, side.region(), 0, 8));
    });
  }

  @Test
  @Tag("OBJ-6")
  void aQueuePairClosesInEveryStateAndLeavesItsCompletions() throws Exception {
    for (QueuePairState state :
        List.of(QueuePairState.READY_TO_SEND, QueuePairState.ERROR, QueuePairState.RESET)) {
      connect();
      a.run(side -> {
        side.queuePair().postReceive(1, side.region(), 0, 8);
        if (state != QueuePairState.READY_TO_SEND) {
          side.queuePair().modify(QueuePairState.ERROR);
          side.queuePair().modify(state);
        }
        side.queuePair().close();
        side.expect(side.queuePair().receiveCompletions(), 1, CompletionStatus.FLUSHED);
        assertThat(side.connection().isConnected()).isFalse();
      });
    }
  }

  @Test
  @Tag("OBJ-7")
  void whatIsClosedSaysSoOnEveryUse() throws Exception {
    a.run(side -> {
      QueuePair queuePair = side.builder().build();
      CompletionQueue queue = queuePair.sendCompletions();
      MemoryRegion region = side.region();
      queuePair.close();
      queue.close();

      assertClosed(() -> queuePair.tryPostReceive(1, region, 0, 8));
      assertClosed(() -> queuePair.tryPostSend(1, region, 0, 8));
      assertClosed(queuePair::query);
      assertClosed(() ->
          queuePair.connect(new InetSocketAddress(side.address(), listen(side)), side.patience()));
      assertClosed(() -> queue.poll(completion -> {}, 1));
      assertClosed(() -> side.builder().completions(queue).build());
    });
  }

  @Test
  @Tag("OBJ-7")
  void aDeviceClosesItsChildrenAndDisconnectsItsPeers() throws Exception {
    connect();
    b.run(side -> {
      Device device = side.device();
      CompletionChannel channel = device.newCompletionChannel();
      CompletionQueue queue = device.completionQueue(4).channel(channel).build();
      Listener listener = device.listen(side.anyPort());
      ProtectionDomain domain = side.domain();
      MemorySegment memory = side.region().segment();
      side.queuePair().postReceive(1, side.region(), 0, 8);

      device.close();

      assertThat(
              List.of(
                  device.isOpen(),
                  channel.isOpen(),
                  queue.isOpen(),
                  listener.isOpen(),
                  domain.isOpen(),
                  side.queuePair().isOpen(),
                  side.connection().isOpen(),
                  side.region().isOpen(),
                  memory.scope().isAlive()))
          .containsOnly(false);
      assertClosed(device::newProtectionDomain);
      assertClosed(() -> device.port(1));
    });
    assertThat(a.<Boolean>call(side -> side.connection().awaitDisconnect(side.patience())))
        .isTrue();
  }

  @Test
  @Tag("F-7")
  void whatNeverConnectedClosesTwiceWithNoEffect() throws Exception {
    a.run(side -> {
      Device device = side.device();
      EventChannel events = Rdma.newEventChannel();
      Listener listener = device.listen(side.anyPort());
      Connection unused = device.newConnection(PortSpace.RELIABLE, ConnectionOptions.DEFAULT);
      Connection resolved = device.newConnection(PortSpace.RELIABLE, ConnectionOptions.DEFAULT);
      resolved.resolve(listener.address(), side.patience());
      resolved.migrate(events);
      resolved.disconnect();
      resolved.disconnect();
      assertThat(events.poll()).isNull();

      for (AutoCloseable object :
          List.<AutoCloseable>of(
              unused,
              resolved,
              listener,
              events,
              side.builder().build(),
              device.newCompletionQueue(1),
              device.newCompletionChannel(),
              device.newProtectionDomain(),
              side.domain().allocate(1),
              Rdma.newWaitSet())) {
        object.close();
        object.close();
      }
      assertThat(side.events()).isEmpty();
    });
    connect();
  }

  @Test
  void closingADeviceUnderThreadsThatUseItOnlyMakesThemThrow() throws Exception {
    connect();
    RemoteRegion target = b.call(side -> side.region().remote());
    a.run(side -> {
      MemoryRegion source = side.region();
      QueuePair queuePair = side.queuePair();
      AtomicInteger completed = new AtomicInteger();
      long deadline = System.nanoTime() + side.patience().toNanos();
      Callable<Void> writing =
          () -> {
            while (System.nanoTime() - deadline < 0) {
              queuePair.tryPostWrite(1, source, 0, 4096, target, 0);
              completed.addAndGet(queuePair.sendCompletions().poll(completion -> {}, 16));
            }
            return null;
          };
      List<Task<Void>> writers = List.of(Task.start(side, writing), Task.start(side, writing));
      side.until("traffic", () -> completed.get() > 100);

      side.device().close();

      for (Task<Void> writer : writers) {
        assertClosed(writer::get);
      }
    });
  }

  private static int listen(Side side) throws RdmaException {
    return side.device().listen(side.anyPort()).address().getPort();
  }

  private static AddressHandle handleToItself(ProtectionDomain domain) throws RdmaException {
    PortInfo port = domain.device().port(1);
    return domain.newAddressHandle(
        AddressPath.to(port.gids().getFirst().gid()).withLid(port.lid()));
  }

  private static void assertRefused(AutoCloseable used, Object user) {
    assertThatIllegalStateException()
        .isThrownBy(used::close)
        .withMessage(used + " is still used by " + user);
  }

  private static void assertClosed(Callable<?> use) {
    assertThatIllegalStateException().isThrownBy(use::call).withMessageEndingWith("is closed");
  }
}
