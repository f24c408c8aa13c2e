package io.verbs4j.link.connect;

import static io.verbs4j.link.connect.Choices.ANY_PORT;
import static io.verbs4j.link.connect.Choices.PATIENCE;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.verbs4j.Access;
import io.verbs4j.Connection;
import io.verbs4j.ConnectionOptions;
import io.verbs4j.Device;
import io.verbs4j.DeviceOptions;
import io.verbs4j.Listener;
import io.verbs4j.MemoryRegion;
import io.verbs4j.QueuePair;
import io.verbs4j.Rdma;
import io.verbs4j.RdmaException;
import io.verbs4j.RdmaException.Reason;
import io.verbs4j.link.Cursor;
import io.verbs4j.link.Frames;
import io.verbs4j.link.work.Deadlines;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.ValueSource;

/** Dialling and accepting, against each other and against plain verbs. */
@ParameterizedClass
@ValueSource(strings = {"shm", "iwarp", "roce"})
class HandshakeTest {
  private static final byte[] FOREIGN = "GET / HTTP/1.1".getBytes(US_ASCII);

  private final String provider;
  private final Device device;
  private final List<VerbsLink> verbsLinks = new ArrayList<>();
  private Acceptor acceptor;

  HandshakeTest(String provider) throws RdmaException {
    this.provider = provider;
    device = Rdma.open(DeviceOptions.DEFAULT.withProviders(provider));
  }

  @AfterEach
  void close() {
    verbsLinks.forEach(VerbsLink::destroy);
    if (acceptor != null) {
      acceptor.close();
    }
    device.close();
  }

  @Test
  void aStrangerIsRejectedWithNoQueuePairOrBufferAndARecordedProofOpensNothing() throws Exception {
    LinkOptions options = listen(Choices.of(provider, "word"));
    Admission stranger = new Admission(Choices.of(provider, "guess"));
    Admission member = new Admission(options);
    byte[] first = member.request();

    assertThatThrownBy(
            () -> member.answer(first, rejection(stranger.answer(first, rejection(first)))))
        .hasMessageContaining("secrets differ");
    byte[] proved = member.answer(first, rejection(first));
    member.checkAcceptance(proved, greet(proved).privateData());
    assertThatThrownBy(() -> member.answer(proved, rejection(proved)))
        .hasMessageContaining("secrets differ");
  }

  @Test
  void anIntroductionReachesTheListenerOfADiallerThatHasTheSecret() throws Exception {
    LinkOptions options = listen(Choices.of(provider, "word"));
    verbsLinks.add(Dialler.connect(acceptor.listener().address(), options, new byte[] {1, 2}));
    verbsLinks.add(acceptor.take(PATIENCE));

    assertThat(verbsLinks.getLast().link().peer().introduction()).containsExactly(1, 2);
  }

  @Test
  void aLinkThatHasNotBeenTakenGrantsRing() throws Exception {
    VerbsLink verbsLink = dial(listen(Choices.of(provider, null)));
    verbsLink.link().writer().tryKeep(new Cursor().over(new byte[300_000], 0, 300_000));

    assertThat(
            verbsLink.await(
                () -> !verbsLink.link().writer().isKeeping(), Deadlines.deadline(PATIENCE)))
        .isTrue();
  }

  @Test
  void strangersAreToldWhyAndHoldNobodyUp() throws Exception {
    LinkOptions options = listen(withLimits(Duration.ofHours(1), 8));
    Admission admission = new Admission(options);
    byte[] request = admission.request();
    byte[] older = request.clone();
    older[4] = 1;

    assertThatThrownBy(() -> admission.answer(request, rejection(FOREIGN)))
        .hasMessageContaining("does not speak the verbs4j test protocol");
    assertThatThrownBy(() -> admission.answer(request, rejection(older)))
        .hasMessageContainingAll("speaks version 1", "upgrade both ends");
    Connection stalled = greet(request);
    assertThat(dial(options).link().isAlive()).isTrue();
    acceptor.close();
    assertThat(stalled.awaitDisconnect(PATIENCE)).isTrue();
  }

  @Test
  void aStalledHandshakeMakesRingInAFullBacklog() throws Exception {
    LinkOptions options = listen(withLimits(Duration.ofSeconds(3), 1));
    greet(new Admission(options).request());

    assertThat(dial(withLimits(Duration.ofMillis(2500), 1)).link().isAlive()).isTrue();
  }

  @Test
  void aListenerOfAnotherProtocolOrVersionOrThatOnlyClaimsTheSecretIsRefused() throws Exception {
    LinkOptions options = Choices.of(provider, "word");
    byte[] claim = new Admission(Choices.of(provider, "guess")).acceptance(new byte[0]);
    byte[] newer = claim.clone();
    newer[4] = 3;

    assertRefused(options, FOREIGN, Reason.INCOMPATIBLE_PEER, "does not speak");
    assertRefused(options, newer, Reason.INCOMPATIBLE_PEER, "speaks version 3");
    assertRefused(options, claim, Reason.PERMISSION_DENIED, "secrets differ");
  }

  @Test
  void aListenerThatOverlooksTheGreetingGetsAnotherFrameAndThenTimesOut() throws Exception {
    LinkOptions options = withLimits(Duration.ofMillis(1500), 1);
    byte[] acceptance = new Admission(options).acceptance(new byte[0]);

    ByteBuffer frames = assertRefused(options, acceptance, Reason.TIMED_OUT, "handshake");

    assertThat(frames.get(0)).as("a greeting").isEqualTo((byte) 25);
    assertThat(frames.get(Frames.FRAME_BYTES)).as("a ping").isEqualTo((byte) 17);
  }

  /** Dials a listener of plain verbs, and returns what that has received. */
  private ByteBuffer assertRefused(
      LinkOptions options, byte[] acceptance, Reason reason, String complaint) throws Exception {
    try (Listener listener = device.listen(ANY_PORT)) {
      var failure = new CompletableFuture<Throwable>();
      new Dial(listener.address(), options, new byte[0], (_, cause) -> failure.complete(cause));
      QueuePair pair = device.defaultDomain().queuePair().build();
      MemoryRegion frames = pair.domain().allocate(Frames.MEMORY_BYTES, Access.LOCAL_WRITE);
      for (long slot = 0; slot < Frames.SLOTS; slot++) {
        pair.postReceive(slot, frames, slot * Frames.FRAME_BYTES, Frames.FRAME_BYTES);
      }
      listener
          .take(PATIENCE)
          .startAccept(pair, ConnectionOptions.DEFAULT.withPrivateData(acceptance), PATIENCE);
      assertThat((RdmaException) failure.get(PATIENCE.toSeconds(), TimeUnit.SECONDS))
          .hasMessageContaining(complaint)
          .matches(e -> e.reason() == reason, reason.name());
      return frames.asByteBuffer(0, Frames.MEMORY_BYTES);
    }
  }

  private LinkOptions withLimits(Duration timeout, int backlog) {
    return Choices.of(DeviceOptions.DEFAULT.withProviders(provider), null, timeout, backlog);
  }

  private LinkOptions listen(LinkOptions options) throws RdmaException {
    acceptor = Acceptor.listen(ANY_PORT, options, () -> {});
    return options;
  }

  private VerbsLink dial(LinkOptions options) throws Exception {
    verbsLinks.add(Dialler.connect(acceptor.listener().address(), options, new byte[0]));
    return verbsLinks.getLast();
  }

  private RdmaException rejection(byte[] request) {
    return assertThatExceptionOfType(RdmaException.class)
        .isThrownBy(() -> greet(request))
        .matches(e -> e.reason() == Reason.REJECTED)
        .actual();
  }

  private Connection greet(byte[] request) throws Exception {
    return device
        .defaultDomain()
        .queuePair()
        .build()
        .connect(
            acceptor.listener().address(),
            ConnectionOptions.DEFAULT.withPrivateData(request),
            PATIENCE);
  }
}
