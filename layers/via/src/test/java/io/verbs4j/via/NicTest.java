package io.verbs4j.via;

import static io.verbs4j.via.Descriptor.CONTROL_OP_RDMAREAD;
import static io.verbs4j.via.Descriptor.STATUS_OP_RECEIVE;
import static io.verbs4j.via.Descriptor.STATUS_PROTECTION_ERROR;
import static io.verbs4j.via.Reliability.RELIABLE_DELIVERY;
import static io.verbs4j.via.Reliability.RELIABLE_RECEPTION;
import static io.verbs4j.via.Reliability.UNRELIABLE;
import static io.verbs4j.via.ReturnCode.ERROR_NAMESERVICE;
import static io.verbs4j.via.ReturnCode.ERROR_RESOURCE;
import static io.verbs4j.via.ReturnCode.INVALID_MTU;
import static io.verbs4j.via.ReturnCode.INVALID_PARAMETER;
import static io.verbs4j.via.ReturnCode.INVALID_PTAG;
import static io.verbs4j.via.ReturnCode.INVALID_QOS;
import static io.verbs4j.via.ReturnCode.INVALID_RDMAREAD;
import static io.verbs4j.via.ReturnCode.INVALID_RELIABILITY_LEVEL;
import static io.verbs4j.via.ReturnCode.INVALID_STATE;
import static io.verbs4j.via.ReturnCode.REJECT;
import static io.verbs4j.via.ReturnCode.TIMEOUT;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.Allocation;
import io.verbs4j.Rdma;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Future;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.logging.Logger;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** NIC handles, VIs, tags, memory and names. */
class NicTest extends TwoEnds {
  @Test
  @Tag("VN-1")
  void everyOpenGivesANewHandle() {
    String sameAsA = a.limits.name() + "@" + a.address("");
    for (String other : List.of("VINIC", "VINIC0", sameAsA)) {
      try (End first = new End(other);
          End second = new End(other)) {
        assertThat(first.nic).isNotSameAs(second.nic);
        assertThat(first.limits.name()).isEqualTo(second.limits.name());
      }
    }
    for (String wrong :
        List.of("", "VINIC999", "none", "VINIC@", "VINIC@0.0.0.0", "VINIC@127.0.0.1:70000")) {
      assertThat(Vip.openNic(wrong, new Out<>())).as(wrong).isEqualTo(INVALID_PARAMETER);
    }
  }

  @Test
  @Tag("VN-1")
  void onlyOneHandleCanServeAPort() {
    try (End twin = new End(a.limits.name() + "@" + a.address(""))) {
      assertThat(
              Vip.connectWait(
                  twin.nic, twin.address("x"), 0, new Out<>(), new Out<>(), new Out<>()))
          .isEqualTo(ERROR_RESOURCE);
    }
  }

  @Test
  @Tag("VN-2")
  void closingFreesEverythingAndEveryHandleGoesStale() throws Exception {
    connect(RELIABLE_DELIVERY);
    CqHandle cq = b.newCq(1);
    b.create(RELIABLE_DELIVERY);
    Future<ReturnCode> request =
        End.start(() -> {
          a.create(RELIABLE_DELIVERY);
          return a.request(b.address("server"), End.PATIENCE, new Out<>());
        });
    ConnHandle conn = b.awaitRequest();
    Allocation allocation = Rdma.allocate(64);
    MemAttributes attributes = new MemAttributes(b.tag, true, true);
    End.ok(Vip.registerMem(b.nic, allocation, attributes, new Out<>()));

    End.ok(Vip.closeNic(b.nic));

    assertThat(request.get()).isEqualTo(REJECT);
    assertThat(a.nextError()).isEqualTo(ErrorDescriptor.Code.CONN_LOST);
    assertThat(b.nic.device().isOpen()).isFalse();
    Vip.DescriptorHandler onDone = (context, nic, vi, descriptor) -> {};
    Vip.CqHandler onEntry = (context, nic, vi, isReceive) -> {};
    List<Object> stale =
        List.of(
            "name",
            b.nic,
            b.vi,
            cq,
            conn,
            b.tag,
            attributes,
            b.attributes(UNRELIABLE),
            b.address("x"),
            b.descriptor(),
            allocation,
            allocation.segment(),
            new char[9],
            new Out<>(),
            onDone,
            onEntry);
    for (Method function : Vip.class.getMethods()) {
      if (function.getReturnType() == ReturnCode.class) {
        Object[] arguments =
            Stream.of(function.getParameterTypes())
                .map(type ->
                    type.isPrimitive()
                        ? 1
                        : stale.stream().filter(type::isInstance).findFirst().orElse(null))
                .toArray();
        assertThat(function.invoke(null, arguments))
            .as(function.getName())
            .isEqualTo(INVALID_PARAMETER);
      }
    }
    allocation.close();
  }

  @Test
  @Tag("VN-2")
  void anInfiniteWaitEndsOnCloseOrInterrupt() throws Exception {
    a.create(RELIABLE_DELIVERY);
    a.receive();
    Future<ReturnCode> waiting = End.start(() -> Vip.recvWait(a.vi, Vip.INFINITE, new Out<>()));
    Thread.sleep(4 * End.PAUSE);
    assertThat(waiting).isNotDone();

    Thread.currentThread().interrupt();
    assertThat(Vip.recvWait(a.vi, Vip.INFINITE, new Out<>())).isEqualTo(TIMEOUT);
    assertThat(Thread.interrupted()).isTrue();
    End.ok(Vip.closeNic(a.nic));
    assertThat(waiting.get()).isEqualTo(INVALID_PARAMETER);
  }

  @Test
  @Tag("VN-2")
  void closingEndsTheThreads() throws Exception {
    connect(RELIABLE_DELIVERY);
    End.ok(Vip.closeNic(a.nic));
    assertThat(b.nextError()).isEqualTo(ErrorDescriptor.Code.CONN_LOST);
    assertThat(threads()).contains("verbs4j-via-progress", "verbs4j-via-handlers");

    End.ok(Vip.closeNic(b.nic));

    End.eventually(() -> threads().noneMatch(thread -> thread.startsWith("verbs4j-via")));
  }

  private static Stream<String> threads() {
    return Thread.getAllStackTraces().keySet().stream().map(Thread::getName);
  }

  @Test
  @Tag("VN-3")
  @Tag("VD-7")
  void queryGivesFixedValues() {
    a.create(UNRELIABLE);

    assertThat(End.<NicAttributes>result(out -> Vip.queryNic(a.nic, out))).isEqualTo(a.limits);
    assertThat(a.limits.name()).isEqualTo(a.nic.device().info().id());
    assertThat(a.limits.nicAddressLen()).isEqualTo(6);
    assertThat(a.limits.localNicAddress()).isNotEqualTo(b.limits.localNicAddress());
    assertThat(a.limits.reliabilityLevelSupport()).containsExactlyInAnyOrder(Reliability.values());
    assertThat(a.limits.rdmaReadSupport())
        .containsExactlyInAnyOrder(RELIABLE_DELIVERY, RELIABLE_RECEPTION);
    assertThat(End.<List<NetAddress>>result(out -> Vip.querySystemManagementInfo(a.nic, 1, out)))
        .containsExactly(a.address(""));
    assertThat(Vip.querySystemManagementInfo(a.nic, 2, new Out<>())).isEqualTo(INVALID_PARAMETER);
  }

  @Test
  @Tag("VN-4")
  @Tag("VN-5")
  void eachBadAttributeHasItsCode() {
    a.create(UNRELIABLE);
    int tooLong = a.limits.maxTransferSize() + 1;
    Map.of(
            new ViAttributes(null, 1, 0, a.tag, false, false), INVALID_RELIABILITY_LEVEL,
            new ViAttributes(UNRELIABLE, 0, 0, a.tag, false, false), INVALID_MTU,
            new ViAttributes(UNRELIABLE, tooLong, 0, a.tag, false, false), INVALID_MTU,
            new ViAttributes(UNRELIABLE, 1, 256, a.tag, false, false), INVALID_QOS,
            new ViAttributes(UNRELIABLE, 1, 0, null, false, false), INVALID_PTAG,
            new ViAttributes(UNRELIABLE, 1, 0, b.tag, false, false), INVALID_PTAG,
            new ViAttributes(UNRELIABLE, 1, 0, a.tag, false, true), INVALID_RDMAREAD)
        .forEach((attributes, code) -> {
          assertThat(Vip.createVi(a.nic, attributes, null, null, new Out<>())).isEqualTo(code);
          assertThat(Vip.setViAttributes(a.vi, attributes)).isEqualTo(code);
        });
    assertThat(Vip.createVi(a.nic, a.attributes(UNRELIABLE), b.newCq(1), null, new Out<>()))
        .isEqualTo(INVALID_PARAMETER);
  }

  @Test
  @Tag("VN-4")
  void theLimitOnVisHolds() {
    IntStream.range(0, a.limits.maxVi()).forEach(i -> a.create(UNRELIABLE));

    assertThat(Vip.createVi(a.nic, a.attributes(UNRELIABLE), null, null, new Out<>()))
        .isEqualTo(ERROR_RESOURCE);
    End.ok(Vip.destroyVi(a.vi));
    a.create(UNRELIABLE);
    assertThat(a.state()).isEqualTo(ViState.IDLE);
  }

  @Test
  @Tag("VN-5")
  void destroyingNeedsAnIdleViWithEmptyQueues() throws Exception {
    connect(RELIABLE_DELIVERY);
    assertThat(Vip.destroyVi(a.vi)).isEqualTo(INVALID_STATE);
    a.receive();
    End.ok(Vip.disconnect(a.vi));
    assertThat(Vip.destroyVi(a.vi)).isEqualTo(INVALID_STATE);
    a.received();

    End.ok(Vip.destroyVi(a.vi));

    assertThat(Vip.destroyVi(a.vi)).isEqualTo(INVALID_PARAMETER);
    assertThat(Vip.postRecv(a.vi, a.descriptor(), a.descriptors.handle()))
        .isEqualTo(INVALID_PARAMETER);
  }

  @Test
  @Tag("VN-5")
  void aConnectedViCanOnlyGainRights() throws Exception {
    ViAttributes closed = new ViAttributes(RELIABLE_DELIVERY, End.MTU, 0, b.tag, false, false);
    a.create(RELIABLE_DELIVERY);
    b.create(closed, null, null);
    connect();

    assertThat(Vip.setViAttributes(b.vi, b.attributes(RELIABLE_RECEPTION)))
        .isEqualTo(INVALID_STATE);
    assertThat(
            Vip.setViAttributes(
                b.vi, new ViAttributes(RELIABLE_DELIVERY, End.MTU, 0, b.newTag(), false, false)))
        .isEqualTo(INVALID_STATE);
    End.ok(Vip.setViAttributes(b.vi, b.attributes(RELIABLE_DELIVERY)));
    assertThat(a.run(a.rdma(CONTROL_OP_RDMAREAD, b.exposed(8), a.buffer(8)))).isZero();
    assertThat(Vip.setViAttributes(b.vi, closed)).isEqualTo(INVALID_STATE);
  }

  @Test
  @Tag("VN-6")
  void queryViShowsTheQueues() {
    a.create(RELIABLE_RECEPTION);
    a.receive();
    Out<ViState> state = new Out<>();
    Out<ViAttributes> attributes = new Out<>();
    Out<Boolean> noSends = new Out<>();
    Out<Boolean> noReceives = new Out<>();

    End.ok(Vip.queryVi(a.vi, state, attributes, noSends, noReceives));

    assertThat(state.get()).isEqualTo(ViState.IDLE);
    assertThat(attributes.get()).isEqualTo(a.attributes(RELIABLE_RECEPTION));
    assertThat(noSends.get()).isTrue();
    assertThat(noReceives.get()).isFalse();
  }

  @Test
  @Tag("VN-7")
  void aTagInUseCannotBeDestroyed() {
    ProtectionTag tag = a.newTag();
    End.Buffer buffer = a.buffer(8, new MemAttributes(tag, false, false));
    assertThat(Vip.destroyPtag(a.nic, tag)).isEqualTo(ERROR_RESOURCE);
    End.ok(Vip.deregisterMem(a.nic, buffer.address(), buffer.handle()));
    a.create(new ViAttributes(UNRELIABLE, 1, 0, tag, false, false), null, null);
    assertThat(Vip.destroyPtag(a.nic, tag)).isEqualTo(ERROR_RESOURCE);
    End.ok(Vip.setViAttributes(a.vi, a.attributes(UNRELIABLE)));

    assertThat(Vip.destroyPtag(b.nic, tag)).isEqualTo(INVALID_PARAMETER);
    End.ok(Vip.destroyPtag(a.nic, tag));
    assertThat(Vip.destroyPtag(a.nic, tag)).isEqualTo(INVALID_PARAMETER);
  }

  @Test
  @Tag("VN-7")
  void memoryIsUsableOnlyUnderTheVisTag() throws Exception {
    connect(UNRELIABLE);
    End.Buffer buffer = a.buffer(2048, new MemAttributes(a.newTag(), false, false));
    assertThat(a.run(a.descriptor(buffer))).isEqualTo(STATUS_PROTECTION_ERROR);
    Descriptor foreign = Descriptor.at(buffer.memory(), 0).status(77);
    End.ok(Vip.postSend(a.vi, foreign, buffer.handle()));
    assertThat(a.nextError()).isEqualTo(ErrorDescriptor.Code.POST_DESC);
    assertThat(foreign.status()).isEqualTo(77);

    End.ok(
        Vip.setMemAttributes(
            a.nic, buffer.address(), buffer.handle(), new MemAttributes(a.tag, false, false)));

    assertThat(a.run(a.descriptor(buffer))).isZero();
  }

  @Test
  @Tag("VN-8")
  void registrationChecksItsArguments() {
    MemAttributes plain = new MemAttributes(a.tag, false, false);
    try (Arena confined = Arena.ofConfined()) {
      for (MemorySegment wrong :
          List.of(
              a.allocate(0),
              MemorySegment.ofArray(new byte[8]),
              confined.allocate(8),
              a.allocate(8).asReadOnly())) {
        assertThat(Vip.registerMem(a.nic, wrong, plain, new Out<>())).isEqualTo(INVALID_PARAMETER);
      }
    }
    assertThat(
            Vip.registerMem(
                a.nic, a.allocate(8), new MemAttributes(b.tag, false, false), new Out<>()))
        .isEqualTo(INVALID_PTAG);
  }

  @Test
  @Tag("VN-8")
  void regionsMayOverlapAndAHandleIsNeverTakenForItsSuccessor() {
    End.Buffer first = a.exposed(64);
    MemAttributes plain = new MemAttributes(a.tag, false, false);
    int second = End.<Integer>result(out -> Vip.registerMem(a.nic, first.memory(), plain, out));
    assertThat(
            End.<MemAttributes>result(
                out -> Vip.queryMem(a.nic, first.address(), first.handle(), out)))
        .isEqualTo(new MemAttributes(a.tag, true, true));
    assertThat(Vip.deregisterMem(a.nic, first.address() + 1, first.handle()))
        .isEqualTo(INVALID_PARAMETER);

    End.ok(Vip.deregisterMem(a.nic, first.address(), first.handle()));
    End.ok(Vip.registerMem(a.nic, first.memory(), plain, new Out<>()));

    assertThat(Vip.queryMem(a.nic, first.address(), first.handle(), new Out<>()))
        .isEqualTo(INVALID_PARAMETER);
    assertThat(Vip.setMemAttributes(a.nic, first.address(), first.handle(), plain))
        .isEqualTo(INVALID_PARAMETER);
    assertThat(End.<MemAttributes>result(out -> Vip.queryMem(a.nic, first.address(), second, out)))
        .isEqualTo(plain);
  }

  @Test
  @Tag("VN-9")
  @Tag("VT-9")
  void theErrorHandlerIsReplacedAndNullRestoresLogging() throws Exception {
    a.create(UNRELIABLE);
    Descriptor misaligned = Descriptor.at(a.descriptors.memory(), 8);
    BlockingQueue<Object> seen = new LinkedBlockingQueue<>();
    End.ok(
        Vip.errorCallback(
            a.nic, "context", (context, error) -> seen.addAll(List.of(context, error))));
    a.postRecv(misaligned);
    assertThat(End.next(seen)).isEqualTo("context");
    ErrorDescriptor error = (ErrorDescriptor) End.next(seen);
    assertThat(error)
        .isEqualTo(
            new ErrorDescriptor(
                a.nic,
                a.vi,
                null,
                misaligned,
                STATUS_OP_RECEIVE,
                ErrorDescriptor.Resource.DESCRIPTOR,
                ErrorDescriptor.Code.POST_DESC,
                error.detail()));

    Logger logger = Logger.getLogger("io.verbs4j.via");
    logger.setFilter(entry -> !seen.add(entry.getMessage()));
    try {
      End.ok(Vip.errorCallback(a.nic, null, null));
      a.postRecv(misaligned);
      assertThat(End.next(seen)).asString().startsWith("POST_DESC").contains("misaligned");
    } finally {
      logger.setFilter(null);
    }
    assertThat(a.errors).isEmpty();
  }

  @Test
  @Tag("VN-10")
  void namesAreLookedUpBetweenInitAndShutdown(@TempDir Path folder) throws Exception {
    Path hosts =
        Files.writeString(
            folder.resolve("hosts"), "# nodes\n\nNode " + b.address("") + " [::1]:9 # two\n");
    Out<NetAddress> address = new Out<>();
    assertThat(Vip.nsGetHostByName(a.nic, "node", address, 0)).isEqualTo(ERROR_NAMESERVICE);
    assertThat(Vip.nsInit(a.nic, folder.resolve("missing"))).isEqualTo(ERROR_NAMESERVICE);
    End.ok(Vip.nsInit(a.nic, hosts));

    End.ok(Vip.nsGetHostByName(a.nic, "node", address, 1));
    assertThat(address.get()).hasToString("[0:0:0:0:0:0:0:1]:9");
    End.ok(Vip.nsGetHostByName(a.nic, a.nic.ip.getHostAddress(), address, 0));
    assertThat(address.get()).isEqualTo(a.address(""));
    End.ok(Vip.nsGetHostByName(a.nic, "node", address, 0));
    assertThat(address.get()).isEqualTo(b.address(""));
    assertThat(Vip.nsGetHostByName(a.nic, "node", address, 2)).isEqualTo(ERROR_NAMESERVICE);
    assertThat(Vip.nsGetHostByName(a.nic, "no such host", address, 0)).isEqualTo(ERROR_NAMESERVICE);
    assertThat(End.<List<NetAddress>>result(out -> Vip.querySystemManagementInfo(a.nic, 1, out)))
        .hasSize(3)
        .contains(b.address(""));

    char[] buffer = new char[4];
    Out<Integer> length = new Out<>();
    assertThat(Vip.nsGetHostByAddr(a.nic, b.address("x"), new char[3], length))
        .isEqualTo(INVALID_PARAMETER);
    assertThat(length.get()).isEqualTo(4);
    End.ok(Vip.nsGetHostByAddr(a.nic, b.address("x"), buffer, length));
    assertThat(new String(buffer)).isEqualTo("node");

    End.ok(Vip.nsShutdown(a.nic));
    assertThat(Vip.nsGetHostByAddr(a.nic, b.address(""), buffer, length))
        .isEqualTo(ERROR_NAMESERVICE);
  }
}
