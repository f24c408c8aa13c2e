package io.verbs4j.conformance.manager;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.verbs4j.CompletionQueue;
import io.verbs4j.CompletionStatus;
import io.verbs4j.ConnectionOptions;
import io.verbs4j.ConnectionRequest;
import io.verbs4j.Listener;
import io.verbs4j.QueuePair;
import io.verbs4j.Rdma;
import io.verbs4j.RdmaException;
import io.verbs4j.RdmaException.Reason;
import io.verbs4j.WaitSet;
import io.verbs4j.conformance.harness.Completed;
import io.verbs4j.conformance.harness.End;
import io.verbs4j.conformance.harness.Pending;
import io.verbs4j.conformance.harness.Side;
import io.verbs4j.conformance.harness.Task;
import io.verbs4j.conformance.harness.Terms;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ListenerTest extends ManagerConformance {
  private static final int PEERS = 24;

  @Test
  @Tag("CM-3")
  void portZeroPicksAFreePortWhichIsHeldUntilTheListenerCloses() throws Exception {
    InetSocketAddress address = listen();
    b.run(side -> {
      Listener listener = side.get(Listener.class);
      assertThat(listener.devices()).containsExactly(side.device());
      assertThat(address.getPort())
          .isPositive()
          .isNotEqualTo(side.device().listen(side.anyPort()).address().getPort());
      for (InetSocketAddress clashing : List.of(address, wildcard(side, address.getPort()))) {
        assertThat(
                assertThrows(RdmaException.class, () -> Rdma.listen(clashing, side.options()))
                    .reason())
            .isEqualTo(Reason.ADDRESS_IN_USE);
      }

      listener.close();
      assertThat(side.device().listen(address).address()).isEqualTo(address);
    });
  }

  @Test
  @Tag("CM-3")
  void aWildcardListenerServesTheDevicesAddress() throws Exception {
    listen();
    int port =
        b.call(side -> side.put(side.device().listen(wildcard(side, 0))).address().getPort());
    InetSocketAddress address = new InetSocketAddress(b.address(), port);
    Pending<Void> connecting = connecting(address, Terms.DEFAULT);
    b.run(side -> {
      accept(side);
      assertThat(side.connection().route().source()).isEqualTo(address);
    });
    connecting.get();
    exchange();
  }

  @ParameterizedTest
  @CsvSource({"0.0.0.0, ::1", "0.0.0.0, 127.0.0.1", "::, ::1", "::, 127.0.0.1"})
  void eitherWildcardServesBothIpVersions(String bound, String called) throws Exception {
    assumeTrue(a.address().isLoopbackAddress() && a.isSoftware() && b.isSoftware());
    assumeTrue(NetworkInterface.getByInetAddress(InetAddress.ofLiteral("::1")) != null);
    listen();
    int port =
        b.call(side ->
            side.put(side.device().listen(new InetSocketAddress(bound, 0))).address().getPort());
    InetSocketAddress address = new InetSocketAddress(called, port);
    Pending<Void> connecting = connecting(address, Terms.DEFAULT);
    InetSocketAddress seen =
        b.call(side -> {
          accept(side);
          assertThat(side.connection().route().source()).isEqualTo(address);
          assertThat(
                  assertThrows(RdmaException.class, () -> side.device().listen(address)).reason())
              .isEqualTo(Reason.ADDRESS_IN_USE);
          return side.connection().route().destination();
        });
    connecting.get();
    assertThat(a.<InetSocketAddress>call(side -> side.connection().route().source()))
        .isEqualTo(seen);
    exchange();
  }

  @Test
  void aChosenSourcePortIsFreeAgainAtOnceWhicheverEndClosesFirst() throws Exception {
    assumeTrue(a.isSoftware() && b.isSoftware());
    InetSocketAddress address = listen();
    InetSocketAddress source =
        a.call(side -> {
          try (Listener free = side.device().listen(side.anyPort())) {
            return free.address();
          }
        });
    for (int round = 0; round < 6; round++) {
      Pending<Void> connecting = connecting(address, options -> options.withSource(source));
      b.run(side -> {
        accept(side);
        assertThat(side.connection().route().destination()).isEqualTo(source);
      });
      connecting.get();
      for (End end : round % 2 == 0 ? List.of(a, b) : List.of(b, a)) {
        end.run(side -> {
          side.connection().close();
          side.queuePair().reset();
        });
      }
    }
  }

  @Test
  @Tag("CM-3")
  void theWildcardOfTheOtherFamilyServesItToo() throws Exception {
    listen();
    InetAddress other =
        InetAddress.ofLiteral(b.address() instanceof Inet6Address ? "0.0.0.0" : "::");
    int port =
        b.call(side ->
            side.put(side.device().listen(new InetSocketAddress(other, 0))).address().getPort());
    InetSocketAddress address = new InetSocketAddress(b.address(), port);
    Pending<Void> connecting = connecting(address, Terms.DEFAULT);
    b.run(side -> {
      accept(side);
      assertThat(side.connection().route().source()).isEqualTo(address);
    });
    connecting.get();
    exchange();
  }

  @Test
  @Tag("F-15")
  void ipv6NeedsNoIpv4Address() throws Exception {
    InetAddress loopback = InetAddress.ofLiteral("::1");
    InetAddress host = b.address() instanceof Inet6Address ? b.address() : loopback;
    InetAddress source = a.address() instanceof Inet6Address ? a.address() : loopback;
    assumeTrue(
        b.address() instanceof Inet6Address
            || (b.address().isLoopbackAddress() && isLocal(loopback)),
        "the device has no IPv6 address");
    listen();
    InetSocketAddress address =
        b.call(side -> side.put(side.device().listen(new InetSocketAddress(host, 0))).address());
    Pending<Void> connecting =
        connecting(address, options -> options.withSource(new InetSocketAddress(source, 0)));
    b.run(side -> {
      accept(side);
      assertThat(side.connection().route().source()).isEqualTo(address);
      assertThat(side.connection().route().destination().getAddress()).isEqualTo(source);
    });
    connecting.get();
    exchange();
  }

  @Test
  void theBacklogCountsUnansweredRequests() throws Exception {
    listen();
    InetSocketAddress address =
        b.call(side ->
            side.put(Rdma.listener(side.anyPort()).on(side.device()).backlog(1).listen())
                .address());
    Pending<Void> first = connecting(address, Terms.DEFAULT);
    b.run(ManagerConformance::request);

    a.run(side -> {
      RdmaException refusal =
          assertThrows(
              RdmaException.class, () -> side.builder().build().connect(address, side.patience()));
      assertThat(refusal.reason()).isIn(Reason.OUT_OF_RESOURCES, Reason.REJECTED);
    });

    b.run(side -> side.get(ConnectionRequest.class).accept(side.queuePair(), side.patience()));
    first.get();
    Pending<Void> third = a.start(side -> side.builder().build().connect(address, side.patience()));
    b.run(side -> request(side).accept(side.builder().build(), side.patience()));
    third.get();
  }

  @Test
  @Tag("F-9")
  void closingAListenerRejectsUnreadRequestsAndLeavesConnections() throws Exception {
    InetSocketAddress address = listen();
    Pending<Void> connecting = connecting(address, Terms.DEFAULT);
    b.run(ManagerConformance::accept);
    connecting.get();
    Pending<RdmaException> unread =
        a.startCall(side ->
            assertThrows(
                RdmaException.class,
                () -> side.builder().build().connect(address, side.patience())));

    b.run(side -> {
      WaitSet set = side.own(Rdma.newWaitSet());
      set.add(side.get(Listener.class));
      assertThat(set.await((member, attachment) -> {}, side.patience())).isOne();
      side.get(Listener.class).close();
    });

    assertThat(unread.get().reason()).isEqualTo(Reason.REJECTED);
    exchange();
  }

  @Test
  void aRequestThatWasTakenCanBeAcceptedAfterTheListenerCloses() throws Exception {
    Pending<Void> connecting = connecting(listen(), Terms.DEFAULT);
    b.run(side -> {
      ConnectionRequest request = request(side);
      request.listener().close();
      request.accept(side.queuePair(), side.patience());
    });
    connecting.get();
    exchange();
  }

  @Test
  void aDeviceThatTheListenerOpenedLastsAsLongAsWhatWasMadeFromIt() throws Exception {
    listen();
    InetSocketAddress address =
        b.call(side -> side.put(side.own(Rdma.listen(side.anyPort(), side.options()))).address());
    Pending<Void> connecting = connecting(address, Terms.DEFAULT);
    b.run(side -> {
      ConnectionRequest request = request(side);
      QueuePair queuePair =
          side.put(side.own(request.device()).defaultDomain().queuePair().build());
      side.put(request.accept(queuePair, side.patience()));
      request.listener().close();
    });
    connecting.get();
    b.run(side -> {
      assertThat(side.connection().isConnected()).isTrue();
      side.connection().close();
      assertThat(side.connection().device().isOpen()).isTrue();
      side.queuePair().close();
      assertThat(side.connection().device().isOpen()).isFalse();
    });
  }

  @Test
  void oneHandleServesManyPeersThatComeAtOnceWithNoThreadForEach() throws Exception {
    InetSocketAddress address = listen();
    Pending<Void> serving =
        b.start(side -> {
          CompletionQueue queue = side.device().newCompletionQueue(PEERS);
          long threadsAtFirst = 0;
          for (int i = 0; i < PEERS; i++) {
            ConnectionRequest request = request(side);
            QueuePair queuePair = side.domain().queuePair().completions(queue).depth(1).build();
            queuePair.postReceive(request.privateData()[0], side.region(), 0, 64);
            request.accept(queuePair, side.patience());
            threadsAtFirst = i == 0 ? libraryThreads() : threadsAtFirst;
          }
          assertThat(libraryThreads()).isLessThanOrEqualTo(threadsAtFirst + 2);
          assertThat(side.take(queue, PEERS))
              .allMatch(received -> received.length() == received.id())
              .extracting(Completed::id)
              .doesNotHaveDuplicates();
        });
    a.run(side -> {
      List<Task<Completed>> clients = new ArrayList<>();
      for (int i = 1; i <= PEERS; i++) {
        byte number = (byte) i;
        clients.add(
            Task.startVirtual(
                side,
                () -> {
                  QueuePair queuePair = side.domain().queuePair().depth(1).build();
                  queuePair.connect(
                      address,
                      ConnectionOptions.DEFAULT.withPrivateData(new byte[] {number}),
                      side.patience());
                  queuePair.postSend(number, side.region(), 0, number);
                  return side.expect(queuePair.sendCompletions(), number, CompletionStatus.SUCCESS);
                }));
      }
      for (Task<Completed> client : clients) {
        client.get();
      }
    });
    serving.get();
  }

  private static long libraryThreads() {
    return Thread.getAllStackTraces().keySet().stream()
        .filter(thread -> thread.getName().startsWith("verbs4j"))
        .count();
  }

  private static boolean isLocal(InetAddress address) throws SocketException {
    return NetworkInterface.getByInetAddress(address) != null;
  }

  private static InetSocketAddress wildcard(Side side, int port) {
    return new InetSocketAddress(
        InetAddress.ofLiteral(side.address() instanceof Inet6Address ? "::" : "0.0.0.0"), port);
  }
}
