package io.verbs4j.iwarp.engine;

import static io.verbs4j.iwarp.engine.PipedEnd.WAIT;
import static io.verbs4j.iwarp.support.Frames.framed;
import static io.verbs4j.iwarp.support.Frames.pattern;
import static io.verbs4j.iwarp.support.Frames.send;
import static io.verbs4j.iwarp.support.Frames.tagged;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.Device;
import io.verbs4j.MemoryRegion;
import io.verbs4j.QueuePairState;
import io.verbs4j.RdmaException.Reason;
import io.verbs4j.iwarp.support.Done;
import io.verbs4j.iwarp.support.Frames;
import io.verbs4j.iwarp.support.Subject;
import io.verbs4j.iwarp.wire.Ready;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What a stream does as time passes, on a clock that the test holds. */
class DeadlineTest {
  private static final Duration INSTANT = Duration.ofNanos(1);
  private static final int ALL = Integer.MAX_VALUE;
  private static final int SINK_TAG_IN_A_READ = 20;

  @AutoClose private final Device device = PipedEnd.openDevice();
  private final MemoryRegion region = device.defaultDomain().allocate(64, Subject.allRights());

  DeadlineTest() throws IOException {}

  @Test
  @Tag("F-18")
  void aResponsePassesASendThatWaitsForItsReceive() throws IOException {
    PipedEnd end = connector(Duration.ZERO);
    end.pair.postRead(1, region, 0, 8, 0, 7);
    int sink = ByteBuffer.wrap(end.drain(ALL)).getInt(SINK_TAG_IN_A_READ);

    feed(end, send(1, pattern(5)), tagged(2, sink, 0, pattern(8)));

    assertThat(Done.in(end.pair.sendCompletions())).containsExactly(Done.success(1, 0));
    end.pass(WAIT.minus(INSTANT));
    end.pair.postReceive(2, region, 8, 8);
    end.pass(Duration.ZERO);
    assertThat(Done.in(end.pair.receiveCompletions())).containsExactly(Done.success(2, 5));
  }

  @Test
  void eachWaitingSendHasTheWholeTime() throws IOException {
    PipedEnd end = connector(Duration.ZERO);
    feed(end, send(1, pattern(5)), send(2, pattern(5)));
    end.pass(WAIT.minus(INSTANT));

    end.pair.postReceive(1, region, 0, 8);
    end.pass(Duration.ZERO);

    end.pass(WAIT.minus(INSTANT));
    assertThat(end.pair.failure()).isNull();
    end.pass(INSTANT);
    assertThat(end.pair.failure()).hasMessageContaining("no receive for 5000 ms");
  }

  @Test
  void aPauseOfTheProcessLeavesTimeToPostTheReceive() throws IOException {
    PipedEnd end = connector(Duration.ZERO);
    feed(end, send(1, pattern(5)));

    end.pause(WAIT.multipliedBy(10));
    end.pass(WAIT.dividedBy(2));

    assertThat(end.pair.failure()).isNull();
    end.pass(WAIT.dividedBy(2));
    assertThat(end.pair.failure()).hasMessageContaining("no receive");
  }

  @Test
  @Tag("F-11")
  void aWaitingSendOutlastsThePeersDisconnect() throws IOException {
    PipedEnd end = connector(Duration.ZERO);
    feed(end, send(1, pattern(5)));
    end.endInput();

    end.pair.postReceive(1, region, 0, 8);
    end.pass(INSTANT);

    assertThat(Done.in(end.pair.receiveCompletions())).containsExactly(Done.success(1, 5));
    assertThat(end.pair.failure().reason()).isEqualTo(Reason.DISCONNECTED);
  }

  @Test
  @Tag("F-12")
  void anAnsweredProbeIsUnseenAndAnUnansweredOneLosesThePeer() throws IOException {
    Duration limit = Duration.ofSeconds(2);
    PipedEnd end = connector(limit);
    end.pass(limit.dividedBy(2).minus(INSTANT));
    assertThat(end.drain(ALL)).isEmpty();

    end.pass(INSTANT);
    int sink = ByteBuffer.wrap(end.drain(ALL)).getInt(SINK_TAG_IN_A_READ);
    feed(end, tagged(2, sink, 0, new byte[0]));
    assertThat(Done.in(end.pair.sendCompletions())).isEmpty();

    end.pass(limit.dividedBy(2));
    assertThat(end.drain(ALL)).isNotEmpty();
    end.pass(limit.minus(INSTANT));
    assertThat(end.pair.failure()).isNull();
    end.pass(INSTANT);
    assertThat(end.pair.failure().reason()).isEqualTo(Reason.PEER_LOST);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aPeerThatIsLateWithAReceiveIsNotTakenForLost(boolean reading) throws IOException {
    PipedEnd sender = connector(WAIT.dividedBy(10));
    PipedEnd late = greeted(WAIT.dividedBy(10));
    sender.pair.postSend(1, region, 0, 8);
    if (reading) {
      sender.pair.postRead(2, region, 8, 8, region.remote(), 0);
    }

    converse(sender, late, WAIT.dividedBy(2));
    assertThat(sender.pair.failure()).isNull();
    assertThat(Done.in(sender.pair.sendCompletions())).map(Done::id).containsExactly(1L);

    late.pair.postReceive(3, region, 16, 8);
    converse(sender, late, WAIT);
    assertThat(Done.in(late.pair.receiveCompletions())).containsExactly(Done.success(3, 8));
    assertThat(Done.in(sender.pair.sendCompletions())).hasSize(reading ? 1 : 0);
    assertThat(sender.pair.failure()).isNull();
    late.pass(WAIT);
    assertThat(late.drain(ALL)).as("once nothing waits").isEmpty();
  }

  @Test
  void aPeerThatIsNotVerbs4jGetsNoSignOfLife() throws IOException {
    PipedEnd end = connector(Duration.ZERO);
    feed(end, send(1, pattern(5)));

    end.pass(WAIT.dividedBy(2));

    assertThat(end.drain(ALL)).isEmpty();
  }

  @Test
  void aSenderThatIsFarAheadOfTheReceivesGetsSignsOfLifeButNoSoonerThanItNeeds()
      throws IOException {
    PipedEnd sender = connector(Duration.ZERO);
    PipedEnd late = greeted(WAIT);
    MemoryRegion large = device.defaultDomain().allocate(1 << 20, Subject.allRights());
    sender.pair.postSend(1, large, 0, 1 << 20);
    for (int i = 0; i < 16; i++) {
      late.feed(ByteBuffer.wrap(sender.drain(1 << 16)), ALL);
    }

    for (int i = 0; i < 3; i++) {
      late.pass(WAIT.dividedBy(4).minus(INSTANT));
      assertThat(late.drain(ALL)).isEmpty();
      late.pass(INSTANT);
      assertThat(late.drain(ALL)).isEqualTo(framed(Frames.hello(0)));
    }
  }

  @Test
  void bytesThatKeepComingOverASlowLinkDrawSignsOfLifeAndThoseAfterAGapDoNot() throws IOException {
    PipedEnd end = greeted(WAIT);
    ByteBuffer trickle = ByteBuffer.wrap(framed(tagged(0, 1, 0, new byte[0])));

    end.pass(WAIT);
    for (int i = 0; i < 5; i++) {
      end.feed(trickle, 1);
      assertThat(end.drain(ALL)).isEmpty();
      end.pass(WAIT.dividedBy(20));
    }
    end.feed(trickle, 1);

    assertThat(end.drain(ALL)).isEqualTo(framed(Frames.hello(0)));
  }

  @Test
  void aPauseOfThisProcessLeavesThePeerTimeToAnswerItsProbe() throws IOException {
    PipedEnd end = connector(WAIT);
    end.pass(WAIT.dividedBy(2));
    assertThat(end.drain(ALL)).as("the probe").isNotEmpty();

    end.pause(WAIT.multipliedBy(10));
    end.pass(WAIT.dividedBy(2));
    assertThat(end.pair.failure()).isNull();

    end.pass(WAIT.dividedBy(2));
    assertThat(end.pair.failure().reason()).isEqualTo(Reason.PEER_LOST);
  }

  @ParameterizedTest
  @CsvSource({"false, false, DISCONNECTED", "true, true, DISCONNECTED", "true, false, PEER_LOST"})
  void anEndWithNoGoodbyeIsALossIfThePeerSaidHello(boolean hello, boolean goodbye, Reason reason)
      throws IOException {
    PipedEnd end = hello ? greeted(WAIT) : connector(Duration.ZERO);
    if (goodbye) {
      feed(end, Frames.goodbye(0));
    }

    end.endInput();

    assertThat(end.pair.failure().reason()).isEqualTo(reason);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aGoodbyeGoesOnlyToAPeerThatSaidHelloAndCountsWhatWasPlaced(boolean hello)
      throws IOException {
    PipedEnd end = connector(Duration.ZERO);
    end.pair.postReceive(1, region, 0, 8);
    if (hello) {
      feed(end, Frames.hello(0));
    }
    feed(end, send(1, pattern(5)), send(2, pattern(5)));

    end.pair.modify(QueuePairState.ERROR);

    assertThat(end.drain(ALL)).isEqualTo(hello ? framed(Frames.goodbye(1)) : new byte[0]);
  }

  @ParameterizedTest
  @CsvSource({"false, 2", "true, 0"})
  void theReadyWriteIsRepeatedOnlyToAnAcceptorThatIsSilent(boolean speaks, int readyResenders)
      throws IOException {
    Agreement agreement = new Agreement(true, true, false, false, Ready.WRITE);
    PipedEnd end = new PipedEnd(device, agreement, 1448, Duration.ZERO);
    byte[] ready = end.drain(ALL);
    if (speaks) {
      feed(end, tagged(0, 1, 0, new byte[0]));
    }

    for (int i = 0; i < 5; i++) {
      end.pause(WAIT);
      assertThat(end.drain(ALL)).isEqualTo(i < readyResenders ? ready : new byte[0]);
    }
  }

  @ParameterizedTest
  @CsvSource({
    "201, 0, DISCONNECTED",
    "2201, 0, DISCONNECTED",
    "199, 0, PEER_LOST",
    "1500, 0, PEER_LOST",
    "100, 150, PEER_LOST"
  })
  void aResetJustAfterARepeatedReadyWriteIsADisconnect(int millis, int pauseMillis, Reason reason)
      throws IOException {
    PipedEnd end = readyWriter();
    end.pass(Duration.ofMillis(millis));
    end.drain(ALL);

    end.resetInput(Duration.ofMillis(pauseMillis));

    assertThat(end.pair.failure().reason()).isEqualTo(reason);
  }

  @ParameterizedTest
  @ValueSource(ints = {8, 1 << 20})
  void suchAResetIsALossIfAllOrPartOfASendIsOut(int bytes) throws IOException {
    PipedEnd end = readyWriter();
    end.pair.postSend(1, device.defaultDomain().allocate(bytes), 0, bytes);
    end.drain(100);
    end.pass(Duration.ofMillis(201));

    end.resetInput(Duration.ZERO);

    assertThat(end.pair.failure().reason()).isEqualTo(Reason.PEER_LOST);
  }

  @Test
  void suchAResetIsALossOnceTheAcceptorHasSpoken() throws IOException {
    PipedEnd end = readyWriter();
    end.pass(Duration.ofMillis(201));
    feed(end, tagged(0, 1, 0, new byte[0]));

    end.resetInput(Duration.ZERO);

    assertThat(end.pair.failure().reason()).isEqualTo(Reason.PEER_LOST);
  }

  /** A connector that has sent an empty write as its ready message. */
  private PipedEnd readyWriter() throws IOException {
    Agreement agreement = new Agreement(true, true, false, false, Ready.WRITE);
    PipedEnd end = new PipedEnd(device, agreement, 1448, Duration.ZERO);
    end.drain(ALL);
    return end;
  }

  private PipedEnd connector(Duration keepalive) throws IOException {
    PipedEnd end =
        new PipedEnd(device, new Agreement(true, true, false, false, null), 1448, keepalive);
    assertThat(end.drain(ALL)).isEqualTo(framed(Frames.hello((int) keepalive.toMillis())));
    return end;
  }

  /** A connector whose peer has made itself known as verbs4j, with this keepalive. */
  private PipedEnd greeted(Duration peersKeepalive) throws IOException {
    PipedEnd end = connector(Duration.ZERO);
    feed(end, Frames.hello((int) peersKeepalive.toMillis()));
    return end;
  }

  private static void converse(PipedEnd one, PipedEnd other, Duration time) {
    Duration step = Duration.ofMillis(10);
    for (long left = time.dividedBy(step); left > 0; left--) {
      other.feed(ByteBuffer.wrap(one.drain(ALL)), ALL);
      one.feed(ByteBuffer.wrap(other.drain(ALL)), ALL);
      one.pass(step);
      other.pass(step);
    }
  }

  private static void feed(PipedEnd end, byte[]... segments) {
    end.feed(ByteBuffer.wrap(framed(segments)), ALL);
  }
}
