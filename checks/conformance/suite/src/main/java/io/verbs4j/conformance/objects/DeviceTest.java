package io.verbs4j.conformance.objects;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.verbs4j.CompletionChannel;
import io.verbs4j.CompletionQueue;
import io.verbs4j.CompletionStatus;
import io.verbs4j.Connection;
import io.verbs4j.Device;
import io.verbs4j.DeviceInfo;
import io.verbs4j.Feature;
import io.verbs4j.Gid;
import io.verbs4j.Limit;
import io.verbs4j.Listener;
import io.verbs4j.MemoryRegion;
import io.verbs4j.PortInfo;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.ProviderInfo;
import io.verbs4j.QueuePair;
import io.verbs4j.Rdma;
import io.verbs4j.Transport;
import io.verbs4j.conformance.harness.Conformance;
import io.verbs4j.conformance.harness.Side;
import io.verbs4j.conformance.harness.Task;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

class DeviceTest extends Conformance {
  @Test
  void anOpenDeviceIsAmongThoseThatItsProviderLists() throws Exception {
    a.run(side -> {
      DeviceInfo info = side.info();
      assertThat(Rdma.provider(info.provider()).devices())
          .extracting(DeviceInfo::id)
          .containsOnlyOnce(info.id());
      assertThat(Rdma.providers()).extracting(ProviderInfo::name).contains(info.provider());
      assertThat(side.device().choice().device().id()).isEqualTo(info.id());
    });
  }

  @Test
  @Tag(SELFTEST)
  void limitsAgreeWithFeatures() throws Exception {
    a.run(side -> {
      DeviceInfo info = side.info();
      Map<Limit, Feature> optional =
          Map.of(
              Limit.SHARED_QUEUE_DEPTH, Feature.SHARED_RECEIVE_QUEUE,
              Limit.SHARED_QUEUE_SCATTER_ENTRIES, Feature.SHARED_RECEIVE_QUEUE,
              Limit.DATAGRAM_CONNECT_DATA_BYTES, Feature.UNRELIABLE_DATAGRAM,
              Limit.DATAGRAM_ACCEPT_DATA_BYTES, Feature.UNRELIABLE_DATAGRAM);
      for (Limit limit : EnumSet.complementOf(EnumSet.of(Limit.INLINE_BYTES))) {
        boolean offered = !optional.containsKey(limit) || info.has(optional.get(limit));
        assertThat(info.limit(limit) > 0).as("%s is above 0", limit).isEqualTo(offered);
      }
      assertThat(info.ticksPerSecond() > 0).isEqualTo(info.has(Feature.TIMESTAMPS));
    });
  }

  @Test
  @Tag(SELFTEST)
  void aPortShowsItsStateMtuKeysAndGids() throws Exception {
    a.run(side -> {
      // A NIC with two ports may be cabled on either.
      List<PortInfo> active = new ArrayList<>();
      for (int number = 1; number <= side.info().portCount(); number++) {
        PortInfo port = side.device().port(number);
        assertThat(port.number()).isEqualTo(number);
        if (port.isActive()) {
          active.add(port);
        }
      }
      assertThat(active).as("active ports").isNotEmpty();
      PortInfo port = active.getFirst();
      assertThat(port.mtu()).isIn(256, 512, 1024, 2048, 4096);
      assertThat(port.gids())
          .isNotEmpty()
          .extracting(PortInfo.GidEntry::index)
          .doesNotHaveDuplicates();
      if (side.info().transport() != Transport.IWARP) {
        if (side.info().isHardware()) {
          // The subnet manager chooses the partitions, and the top bit is only full membership.
          assertThat(port.partitionKeys()).anyMatch(key -> (key & 0x7FFF) != 0, "a valid key");
        } else {
          assertThat(port.partitionKeys()).contains(0xFFFF);
        }
        assertThat(port.gids()).extracting(PortInfo.GidEntry::gid).doesNotContain(new Gid(0, 0));
      }
    });
  }

  @Test
  void portsAreNumberedFromOne() throws Exception {
    a.run(side -> {
      for (int number : new int[] {0, side.info().portCount() + 1}) {
        assertThatIllegalArgumentException()
            .isThrownBy(() -> side.device().port(number))
            .withMessageContaining("from 1 to " + side.info().portCount());
      }
    });
  }

  @Test
  @Tag("F-25")
  void theBestGidComesFirstAndIsTheOneThatAQueuePairGivesOut() throws Exception {
    a.run(side -> {
      List<PortInfo.GidEntry> gids = side.device().port(1).gids();
      if (gids.stream().anyMatch(DeviceTest::isRoutable)) {
        assertThat(gids.getFirst()).matches(DeviceTest::isRoutable);
      }
      assertThat(side.builder().build().address().gid()).isEqualTo(gids.getFirst().gid());
    });
  }

  @Test
  void handlesOnOneDeviceAreIndependent() throws Exception {
    connect();
    b.run(side -> {
      try (Device other = Rdma.open(side.info())) {
        assertThat(other.info().id()).isEqualTo(side.info().id());
        CompletionQueue foreign = other.newCompletionQueue(4);
        CompletionChannel channel = other.newCompletionChannel();
        assertThatIllegalArgumentException()
            .isThrownBy(() -> side.builder().completions(foreign).build())
            .withMessageContaining("another device handle");
        assertThatIllegalArgumentException()
            .isThrownBy(() -> side.device().completionQueue(4).channel(channel).build())
            .withMessageContaining("another device handle");
      }
      side.queuePair().postReceive(1, side.region(), 0, 8);
    });
    a.run(side -> side.queuePair().postSend(2, side.region(), 0, 8));
    b.run(side -> side.received(1));
  }

  @Test
  @Tag("F-5")
  void aClosedDeviceLeavesNoThreadOrDescriptorEvenAfterRefusedCloses() throws Exception {
    // In a JVM of its own, where nothing else opens files or starts threads.
    ends.victim()
        .end()
        .run(side -> {
          side.device().close();
          useAndAbandon(side);
          long descriptors = openDescriptors();
          Set<Thread> threads = libraryThreads();
          for (int round = 0; round < 5; round++) {
            useAndAbandon(side);
          }
          assertThat(threads).isEmpty();
          assertThat(libraryThreads()).isEmpty();
          assertThat(openDescriptors()).isEqualTo(descriptors);
        });
  }

  private static void useAndAbandon(Side side) throws Exception {
    try (Device device = Rdma.open(side.options())) {
      ProtectionDomain domain = device.newProtectionDomain();
      MemoryRegion region = domain.allocate(4096, Side.allRights());
      Listener listener = device.listen(side.anyPort());
      QueuePair active = domain.queuePair().build();
      QueuePair passive = domain.queuePair().build();
      Task<Connection> accepting =
          Task.start(side, () -> listener.await(side.patience()).accept(passive, side.patience()));
      active.connect(listener.address(), side.patience());
      accepting.get();
      active.postWrite(1, region, 0, 8, region.remote(), 8);
      side.expect(active.sendCompletions(), 1, CompletionStatus.SUCCESS);

      assertThatIllegalStateException().isThrownBy(domain::close);
      assertThatIllegalStateException().isThrownBy(active.sendCompletions()::close);
      assertThat(libraryThreads()).isNotEmpty().allMatch(Thread::isDaemon);
    }
  }

  private static Set<Thread> libraryThreads() {
    Set<Thread> threads = new HashSet<>(Thread.getAllStackTraces().keySet());
    threads.removeIf(thread -> !thread.getName().startsWith("verbs4j"));
    return threads;
  }

  private static long openDescriptors() throws IOException {
    try (Stream<Path> descriptors = Files.list(Path.of("/proc/self/fd"))) {
      return descriptors.count();
    }
  }

  private static boolean isRoutable(PortInfo.GidEntry entry) {
    return entry.roceVersion() == 2 && !entry.gid().toAddress().isLinkLocalAddress();
  }
}
