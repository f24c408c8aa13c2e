package io.verbs4j.ibverbs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import io.verbs4j.Access;
import io.verbs4j.Attribute;
import io.verbs4j.Device;
import io.verbs4j.Feature;
import io.verbs4j.Gid;
import io.verbs4j.Limit;
import io.verbs4j.MemoryRegion;
import io.verbs4j.PostFlags;
import io.verbs4j.QueuePair;
import io.verbs4j.QueuePairState;
import io.verbs4j.QueuePairType;
import io.verbs4j.SendBatch;
import java.net.InetAddress;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What particular drivers do with queue pairs, each on a mock that was written from its source. */
class DriverTableTest extends MockNic {
  @ParameterizedTest
  @CsvSource({
    "/usr/lib/x86_64-linux-gnu/libibverbs/libbnxt_re-rdmav34.so, bnxt_re, true",
    "/lib/libmlx5.so.1.24.44.0, mlx5, true",
    "libsiw-rdmav57.so, siw, true",
    "/opt/libs/libnew-rdmav70.so, new, false",
    "'', unknown, false"
  })
  void aDriverIsKnownByItsLibrary(String file, String name, boolean known) {
    Driver driver = Driver.ofLibrary(file);

    assertThat(driver.name()).isEqualTo(name);
    assertThat(Driver.KNOWN.contains(driver)).isEqualTo(known);
  }

  @Test
  void everyQuirkBelongsToADriver() {
    assertThat(Driver.KNOWN).flatMap(Driver::quirks).contains(Quirk.values());
  }

  @Test
  void aDeviceShowsItsDriverWhateverItIsCalled() throws Exception {
    try (Device irdma = open("rocep1s0")) {
      assertThat(irdma.info().driver()).isEqualTo("irdma");
      assertThat(irdma.info().firmware()).isEqualTo("1.2.3");
      assertThat(irdma.info().driverNotes()).contains(Quirk.NO_REUSE.text);
      assertThat(irdma.info().isHardware()).isTrue();
    }
  }

  @Test
  void irdmaIsResetByReplacingItsQueuePair() throws Exception {
    try (Device irdma = open("rocep1s0")) {
      MemoryRegion memory = irdma.defaultDomain().allocate(64, Access.LOCAL_WRITE);
      QueuePair queuePair = connected(irdma.defaultDomain().queuePair());
      for (int round = 1; round <= 3; round++) {
        int before = queuePair.number();

        queuePair.reset();
        queuePair.connect(queuePair.address());
        queuePair.postSend(round, memory, 0, 8);

        assertThat(poll(queuePair.sendCompletions())).containsExactly("SEND " + round + " SUCCESS");
        assertThat(queuePair.number()).isNotEqualTo(before).isEqualTo(queuePair.address().number());
      }
    }
  }

  @Test
  void irdmaKeepsItsMulticastGroupsThroughAReset() throws Exception {
    try (Device irdma = open("rocep1s0")) {
      Gid group = Gid.of(InetAddress.ofLiteral("ff0e::1").getAddress());
      QueuePair queuePair =
          irdma.defaultDomain().queuePair().type(QueuePairType.UNRELIABLE_DATAGRAM).build();
      queuePair.activate();
      queuePair.attachMulticast(group, 0);

      queuePair.reset();

      assertThat(get("groups_of_last")).isOne();
      queuePair.detachMulticast(group, 0);
    }
  }

  @Test
  void hnsHasTheInlineLimitThatItGrants() throws Exception {
    try (Device hns = open("hns_0")) {
      assertThat(hns.info().limit(Limit.INLINE_BYTES)).isEqualTo(32);
      MemoryRegion memory = hns.defaultDomain().allocate(64);
      QueuePair queuePair = connected(hns.defaultDomain().queuePair());

      queuePair.postSend(1, memory, 0, 64);

      assertThat(poll(queuePair.sendCompletions())).containsExactly("SEND 1 SUCCESS");
    }
  }

  @Test
  void manaIsNeverGivenAnInlineSend() throws Exception {
    try (Device mana = open("mana_0")) {
      QueuePair queuePair = connected(mana.defaultDomain().queuePair());

      queuePair.postSend(1, mana.defaultDomain().allocate(8), 0, 8);

      assertThat(poll(queuePair.sendCompletions())).containsExactly("SEND 1 SUCCESS");
      assertThat(get("misuses")).isZero();
      assertThat(mana.info().limit(Limit.INLINE_BYTES)).isZero();
    }
  }

  @Test
  void aQueryLeavesManaWorking() throws Exception {
    try (Device mana = open("mana_0")) {
      QueuePair queuePair = connected(mana.defaultDomain().queuePair());

      assertThat(queuePair.query().get(Attribute.PEER_NUMBER)).isEqualTo(queuePair.number());
      assertThat(queuePair.state()).isEqualTo(QueuePairState.READY_TO_SEND);
    }
  }

  @Test
  void manaIsGivenNoSendAfterItHasStopped() throws Exception {
    try (Device mana = open("mana_0")) {
      MemoryRegion memory = mana.defaultDomain().allocate(8);
      QueuePair queuePair = connected(mana.defaultDomain().queuePair());
      queuePair.postWrite(1, memory, 0, 0, 0, 0);
      SendBatch batch = queuePair.newSendBatch(1);
      batch.send(2).unsignalled().post();
      queuePair.postSend(3, memory, 0, 0, PostFlags.UNSIGNALLED);

      queuePair.modify(QueuePairState.ERROR);

      assertThat(poll(queuePair.sendCompletions())).containsExactly("RDMA_WRITE 1 SUCCESS");
    }
  }

  @Test
  void broadcomHasNoWindowsWhateverItsFlagsSay() throws Exception {
    try (Device broadcom = open("bnxt_re0")) {
      assertThat(broadcom.info().features())
          .contains(Feature.RDMA_READ)
          .doesNotContain(Feature.WINDOWS_TYPE_1, Feature.WINDOWS_TYPE_2, Feature.SEND_QUEUE_DRAIN);
    }
  }

  @Test
  void aDeviceWithoutWindowsInvalidatesAPeersKey() throws Exception {
    try (Device hns = open("hns_0")) {
      assertThat(hns.info().has(Feature.WINDOWS_TYPE_2)).isFalse();
      QueuePair queuePair =
          connected(hns.defaultDomain().queuePair().require(Feature.SEND_WITH_INVALIDATE));
      SendBatch batch = queuePair.newSendBatch(1);

      batch.send(1).invalidating(0x1234).post();

      assertThat(poll(queuePair.sendCompletions())).isEqualTo(List.of("SEND 1 SUCCESS"));
      assertThatExceptionOfType(UnsupportedOperationException.class)
          .isThrownBy(() -> batch.invalidate(2, 0x1234).post())
          .withMessageContaining("WINDOWS_TYPE_2");
    }
  }
}
