package io.verbs4j.roce.engine;

import static io.verbs4j.Attribute.PATH_MTU;
import static io.verbs4j.Attribute.PEER_NUMBER;
import static io.verbs4j.Attribute.RECEIVE_SEQUENCE;
import static io.verbs4j.Attribute.SEND_SEQUENCE;
import static io.verbs4j.roce.sim.Network.SECOND;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.Attributes;
import io.verbs4j.PortSpace;
import io.verbs4j.roce.sim.Network;
import io.verbs4j.roce.sim.Node;
import io.verbs4j.roce.sim.Office;
import io.verbs4j.roce.sim.Reports;
import io.verbs4j.roce.sim.Seeds;
import io.verbs4j.roce.wire.ManagerMessage;
import io.verbs4j.roce.wire.Packet;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

/** The connection manager on a network that loses, repeats, reorders and corrupts its messages. */
class ManagerSimulationTest {
  private static final byte[] QUESTION = {1, 2, 3};
  private static final byte[] ANSWER = {4, 5};
  private static final String FREED = "TIMEWAIT_EXIT";

  /** A caller, and a listener whose program takes some time to decide. */
  private static final class Scene {
    final Network network;
    final Node calleeNode;
    final Office caller;
    final Office callee;
    final Reports atCaller = new Reports();
    final Reports atCallee = new Reports();
    final List<PassiveExchange> requests = new ArrayList<>();

    Scene(long seed) {
      network = new Network(seed);
      network.chooseMishaps();
      caller = new Office(network.node("192.0.2.1"));
      calleeNode = network.node("192.0.2.2");
      callee = new Office(calleeNode);
      callee.mtu = 256 << network.random.nextInt(5);
      callee.listener =
          answer -> {
            answer.reportTo(atCallee);
            requests.add(answer);
          };
    }

    ActiveExchange call(PortSpace space) {
      ActiveExchange call = caller.call(calleeNode, space, 11, QUESTION, atCaller);
      atCaller.onResponse = () -> network.after(thought(), call::establish);
      return call;
    }

    PassiveExchange request() {
      assertThat(network.runUntil(() -> !requests.isEmpty(), 30 * SECOND)).isTrue();
      network.runFor(thought());
      assertThat(requests.getFirst().offer().privateData()).startsWith(QUESTION);
      return requests.getFirst();
    }

    long thought() {
      return network.random.nextLong(SECOND >> network.random.nextInt(20));
    }

    void settle() {
      assertThat(network.runUntil(network::isStill, 120 * SECOND)).as("all timers end").isTrue();
    }
  }

  @Test
  void bothEndsAgreeOnAConnectionAndHearOfEachStepOnce() {
    Seeds.each(seed -> {
      Scene scene = new Scene(seed);
      ActiveExchange call = scene.call(PortSpace.RELIABLE);
      PassiveExchange answer = scene.request();
      scene.callee.accept(answer, 22, ANSWER);
      scene.settle();

      Attributes ofCaller = call.attributes();
      Attributes ofCallee = answer.attributes();
      assertThat(ofCaller.get(PEER_NUMBER)).isEqualTo(22);
      assertThat(ofCallee.get(PEER_NUMBER)).isEqualTo(11);
      assertThat(ofCaller.get(SEND_SEQUENCE)).isEqualTo(ofCallee.get(RECEIVE_SEQUENCE));
      assertThat(ofCallee.get(SEND_SEQUENCE)).isEqualTo(ofCaller.get(RECEIVE_SEQUENCE));
      assertThat(List.of(ofCaller.get(PATH_MTU), ofCallee.get(PATH_MTU)))
          .containsOnly(scene.callee.mtu);
      assertThat(scene.atCaller.privateData).startsWith(ANSWER);

      boolean callerEnds = seed % 2 == 0;
      (callerEnds ? call : answer).disconnect(scene.network.now());
      scene.settle();

      assertThat(scene.requests).hasSize(1);
      assertThat(scene.atCaller.heard)
          .isEqualTo(
              callerEnds
                  ? List.of("responded", FREED)
                  : List.of("responded", "disconnected", FREED));
      assertThat(scene.atCallee.heard)
          .isEqualTo(
              callerEnds
                  ? List.of("established", "disconnected", FREED)
                  : List.of("established", FREED));
    });
  }

  @Test
  void aPeerThatTakesNoMtuAtAllIsNamedAsTheCause() {
    Scene scene = new Scene(1);
    scene.callee.mtu = 128;
    scene.call(PortSpace.RELIABLE);
    scene.settle();

    assertThat(scene.atCaller.heard).containsExactly("failed REJECTED");
    assertThat(scene.atCaller.problem)
        .matches("192.0.2.2:[0-9]+ refuses this end's MTU; .*")
        .hasSizeLessThan(200);
  }

  @Test
  void aRejectionArrivesWithItsData() {
    Seeds.each(seed -> {
      Scene scene = new Scene(seed);
      scene.call(PortSpace.RELIABLE);
      scene.request().reject(ANSWER, scene.network.now());
      scene.settle();

      assertThat(scene.requests).hasSize(1);
      assertThat(scene.atCaller.heard).containsExactly("failed REJECTED");
      assertThat(scene.atCaller.privateData).startsWith(ANSWER);
    });
  }

  @Test
  void aLookUpIsAnsweredOnce() {
    Seeds.each(seed -> {
      Scene scene = new Scene(seed);
      scene.call(PortSpace.DATAGRAM);
      scene.request().accept(22, 1, ANSWER, scene.network.now());
      scene.settle();

      assertThat(scene.requests).hasSize(1);
      assertThat(scene.atCaller.heard).containsExactly("found 22");
    });
  }

  @Test
  void aLookUpIsNotRepeatedWhileASlowPeerMayStillAnswer() {
    Scene scene = new Scene(0);
    List<Long> times = new ArrayList<>();
    scene.network.tap = _ -> times.add(scene.network.elapsed());
    scene.calleeNode.cutOff(1000 * SECOND);
    scene.call(PortSpace.DATAGRAM);
    scene.settle();

    assertThat(times).startsWith(0L, SECOND, 2 * SECOND);
  }

  @Test
  void acceptingACallerThatGaveUpEndsInFailure() {
    Seeds.each(seed -> {
      Scene scene = new Scene(seed);
      ActiveExchange call = scene.call(PortSpace.RELIABLE);
      PassiveExchange answer = scene.request();
      call.disconnect(scene.network.now());
      scene.callee.accept(answer, 22, ANSWER);
      scene.settle();

      assertThat(scene.atCaller.heard).isEmpty();
      assertThat(scene.atCallee.heard).containsExactly("failed REJECTED");
    });
  }

  @Test
  void aCallThatNobodyAnswersTimesOut() {
    Scene scene = new Scene(0);
    scene.calleeNode.cutOff(1000 * SECOND);
    scene.call(PortSpace.RELIABLE);
    scene.settle();

    assertThat(scene.atCaller.heard).containsExactly("failed TIMED_OUT");
  }

  @Test
  void onlySoManyEndedExchangesAreRemembered() {
    Scene scene = new Scene(0);
    List<AddressedMessage> requests = new ArrayList<>();
    scene.network.heal();
    scene.callee.mtu = Packet.MAX_PAYLOAD;
    scene.network.latency = 1;
    scene.network.tap =
        sent -> {
          ManagerMessage message = ManagerMessage.in(sent.parse());
          if (message.kind().opens()) {
            requests.add(new AddressedMessage(sent.from(), sent.to(), message));
          }
        };
    for (int i = 0; i < Manager.MOST_ENDED + 100; i++) {
      scene.call(PortSpace.RELIABLE);
      scene.network.runFor(5 * Network.MICROSECOND);
      scene.requests.getLast().reject(ANSWER, scene.network.now());
    }

    assertThat(requests.stream().filter(scene.callee.manager::knows).count())
        .isEqualTo(Manager.MOST_ENDED);
    scene.settle();
    assertThat(requests).noneMatch(scene.callee.manager::knows);
  }
}
