package io.verbs4j.fabric;

import static io.verbs4j.fabric.GroupTest.ints;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.verbs4j.fabric.aggregation.AggregationProvider;
import io.verbs4j.fabric.spi.Membership;
import io.verbs4j.fabric.spi.PeerEventQueue;
import io.verbs4j.fabric.spi.PeerProvider;
import java.time.Duration;
import java.util.List;
import java.util.ServiceLoader;
import java.util.Set;
import java.util.stream.Stream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

class PeerProviderTest {
  private static final Set<EventQueue.Flag> PEER = Set.of(EventQueue.Flag.PEER);
  private static final GroupOptions SCRIPTED = Ranks.OPTIONS.withOffload("scripted");
  private static final Event EVENT = new Event(Event.Type.NOTIFY, "peer", null, 3);

  private final EventQueue owner = EventQueue.open(8, EventQueue.Flag.WRITE);
  private final PeerProvider provider = new AggregationProvider();

  @AfterEach
  void nothingIsLeftBoundToTheOwner() {
    ScriptedProvider.OPENED.clear();
    ScriptedProvider.failAt = "";
    owner.close();
  }

  @Test
  @Tag("SH-1")
  @Tag("PEER-1")
  void aProvidersQueueOpensOnlyAsAPeerOfAValidOwner() {
    EventQueue closed = EventQueue.open(1);
    closed.close();

    for (Set<EventQueue.Flag> flags : Stream.of(null, Set.of(EventQueue.Flag.WRITE)).toList()) {
      // The flag is checked first.
      assertThatIllegalArgumentException()
          .isThrownBy(() -> provider.openEventQueue(flags, null))
          .withMessageContaining("PEER flag is required");
    }
    try (PeerEventQueue peer = provider.openEventQueue(PEER, owner)) {
      for (EventQueue invalid : Stream.of(null, closed, peer).toList()) {
        assertThatIllegalArgumentException()
            .isThrownBy(() -> provider.openEventQueue(PEER, invalid))
            .withMessageContaining("invalid peer event queue context");
      }
    }
  }

  @Test
  @Tag("SH-2")
  @Tag("PEER-3")
  void whatAPeerReportsIsReadFromTheOwnersQueueOnly() throws Exception {
    try (PeerEventQueue peer = provider.openEventQueue(PEER, owner);
        EventQueue.Binding binding = peer.bindReporter("test")) {
      binding.report(EVENT);

      List<ThrowingCallable> unsupported =
          List.of(
              peer::read,
              peer::peek,
              peer::readError,
              peer::peekError,
              () -> peer.await(Duration.ZERO),
              () -> peer.write(EVENT));
      unsupported.forEach(
          call -> assertThatThrownBy(call).isInstanceOf(UnsupportedOperationException.class));
      assertThat(owner.read()).isSameAs(EVENT);
    }
  }

  @Test
  @Tag("SH-3")
  @Tag("PEER-2")
  void aPeersQueueClosesBeforeItsOwnersAndNeverWithIt() throws Exception {
    PeerEventQueue peer = provider.openEventQueue(PEER, owner);
    try (PeerEventQueue sibling = provider.openEventQueue(PEER, owner);
        EventQueue.Binding binding = peer.bindReporter("a group")) {
      assertThat(sibling).isNotSameAs(peer);
      assertThatIllegalStateException().isThrownBy(peer::close).withMessageContaining("a group");
      binding.report(EVENT);
      assertThat(owner.read()).isSameAs(EVENT);
    }
    assertThatIllegalStateException().isThrownBy(owner::close).withMessageContaining("aggregation");

    peer.close();

    owner.write(EVENT);
    assertThat(owner.read()).isSameAs(EVENT);
  }

  @Test
  @Tag("SH-4")
  void bothProvidersAreServicesAndTheTreeClaimsFourCollectives() {
    assertThat(ServiceLoader.load(PeerProvider.class))
        .extracting(PeerProvider::name)
        .contains("software", "aggregation");
    assertThat(Stream.of(Collective.values()).filter(provider::supports))
        .containsExactlyInAnyOrder(
            Collective.BARRIER, Collective.BROADCAST, Collective.REDUCE, Collective.ALLREDUCE);
  }

  @Test
  @Tag("PEER-4")
  @Tag("SH-5")
  @Tag("OFF-3")
  void aPlugInReportsIntoTheOwnersQueuesBesideSoftware() throws Exception {
    try (Ranks ranks = new Ranks(2, SCRIPTED)) {
      ranks.run(group -> {
        int[] offloaded = {0};
        int[] gathered = {0, 0};
        group.postAllreduce(1, ints(1), ints(offloaded), DataType.INT32, Reduction.SUM);
        group.postAllgather(2, ints(group.rank() + 1), ints(gathered), DataType.INT32);

        assertThat(GroupTest.successes(group, 2)).containsExactly(1L, 2L);
        assertThat(offloaded).containsExactly(0x0707_0707);
        assertThat(gathered).containsExactly(1, 2);
        assertThat(Ranks.events(group))
            .extracting(Event::type)
            .containsExactly(Event.Type.JOIN_COMPLETE);
      });
    }
  }

  @Test
  @Tag("PEER-4")
  @Tag("OFF-3")
  void aPlugInsFailureIsAnErrorCompletionThatAPollOfNothingLeaves() throws Exception {
    try (Ranks ranks = new Ranks(1, SCRIPTED)) {
      Group group = ranks.groups.getFirst();
      Completions completions = group.endpoint().completions();
      ScriptedProvider.failAt = "operation";
      group.postAllreduce(1, ints(1), ints(0), DataType.INT32, Reduction.SUM);

      assertThat(completions.poll((_, _, _) -> {}, 0)).isZero();
      assertThat(
              completions.poll(
                  (_, _, failure) -> assertThat(failure).hasMessage("scripted failure"), 9))
          .isOne();
    }
  }

  @Test
  @Tag("PEER-5")
  @Tag("PEER-6")
  @Tag("OFF-4")
  void aPlugInIsLentTheMembersAndSoftwareForItsOwnSetUp() throws Exception {
    try (Ranks ranks = new Ranks(3, SCRIPTED)) {
      Endpoint endpoint = ranks.groups.getFirst().endpoint();

      assertThat(ScriptedProvider.OPENED)
          .hasSize(3)
          .allSatisfy(plugIn -> {
            Membership lent = plugIn.membership;
            assertThat(List.of(lent.size(), lent.jobRank(2))).containsExactly(3, 2);
            assertThat(lent.address(1)).isEqualTo(endpoint.address(1));
            assertThat(plugIn.setUpSum).containsExactly(3);
            assertThat(plugIn.calls).endsWith("joined", "callback").doesNotContain("start");
          });
    }
  }

  @Test
  @Tag("OFF-1")
  void anEmptyOrUnknownNameLeavesSoftwareAndAnyOtherFailureIsFatal() throws Exception {
    assertThat(GroupOptions.DEFAULT.offload()).isEmpty();
    try (Ranks ranks = new Ranks(2, Ranks.OPTIONS.withOffload("absent"))) {
      ranks.run(new Exercise(Collective.ALLREDUCE, 2, 3, 0, false)::run);
      assertThat(Ranks.events(ranks.groups.getFirst()).getFirst().text())
          .contains("no provider is named 'absent'");
    }

    ScriptedProvider.failAt = "open";
    assertThatThrownBy(() -> Endpoint.open(Ranks.jobs(1).apply(0), SCRIPTED))
        .hasMessage("scripted failure");
  }

  @Test
  @Tag("OFF-2")
  @Tag("OFF-5")
  @Tag("COLL-9")
  void theProviderIsAskedOnceForEachCollectiveAndQueriesTryItFirst() throws Exception {
    try (Ranks ranks = new Ranks(1, SCRIPTED)) {
      Group group = ranks.groups.getFirst();
      Endpoint endpoint = group.endpoint();

      assertThat(endpoint.query(Collective.ALLREDUCE, true)).contains("scripted");
      assertThat(endpoint.query(Collective.GATHER, false)).contains("software");
      assertThat(endpoint.query(Collective.GATHER, true)).isEmpty();
      assertThat(group.carrier(Collective.ALLREDUCE, DataType.FLOAT, 1)).isEqualTo("scripted");
      assertThat(group.carrier(Collective.ALLREDUCE, DataType.DOUBLE, 1)).isEqualTo("software");
      assertThat(ScriptedProvider.OPENED.getFirst().calls)
          .filteredOn(call -> call.startsWith("supports"))
          .hasSameSizeAs(Collective.values())
          .doesNotHaveDuplicates();
    }
  }

  @Test
  @Tag("OFF-6")
  void bindingOpensBothPeerQueuesOrNeither() throws Exception {
    try (Endpoint endpoint = Endpoint.open(Ranks.jobs(1).apply(0), SCRIPTED)) {
      ScriptedProvider.failAt = "queue";
      try (EventQueue untouched = EventQueue.open(1)) {
        assertThatIllegalArgumentException().isThrownBy(() -> endpoint.bind(untouched));
      }

      ScriptedProvider.failAt = "";
      endpoint.bind(owner);
      assertThatIllegalStateException()
          .isThrownBy(owner::close)
          .withMessageMatching(".*software.*scripted.*");
    }
  }

  @Test
  @Tag("OFF-6")
  void closingStopsAtTheFirstQueueThatRefusesAndCanGoOn() throws Exception {
    Endpoint endpoint = Endpoint.open(Ranks.jobs(1).apply(0), SCRIPTED);
    endpoint.bind(owner);
    endpoint.join(endpoint.allRanks(), null).awaitJoin();
    ScriptedProvider plugIn = ScriptedProvider.OPENED.getFirst();
    EventQueue.Binding straggler = plugIn.queue.bindReporter("a straggler");

    assertThatIllegalStateException()
        .isThrownBy(endpoint::close)
        .withMessageContaining("a straggler");
    assertThatIllegalStateException().isThrownBy(owner::close).withMessageContaining("software");
    straggler.close();
    endpoint.close();
    assertThat(plugIn.calls).endsWith("close group", "close");
  }
}
