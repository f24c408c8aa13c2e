package io.verbs4j.examples;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import io.verbs4j.Access;
import io.verbs4j.Connection;
import io.verbs4j.Device;
import io.verbs4j.DeviceOptions;
import io.verbs4j.MemoryRegion;
import io.verbs4j.QueuePair;
import io.verbs4j.Rdma;
import io.verbs4j.RdmaException;
import io.verbs4j.examples.manyclients.ReplyServer;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.ValueSource;

/** Whatever one client does, the other is served, and every buffer is back at the end. */
@Tag("long")
@ParameterizedClass
@ValueSource(strings = {"shm", "iwarp", "roce"})
class ReplyServerTest {
  private static final Duration TIMEOUT = Duration.ofSeconds(30);
  private static final int OVERANSWERED_BYTES = 9;

  @Parameter String provider;

  private Device serving;
  private Device asking;
  private MemoryRegion memory;
  private ReplyServer server;
  private FutureTask<Integer> leaked;
  private volatile boolean stopping;
  private Connection goodClient;

  @BeforeEach
  void start() throws Exception {
    var anyPort = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
    DeviceOptions options = DeviceOptions.DEFAULT.withProviders(provider);
    serving = Rdma.deviceFor(anyPort, options);
    asking = Rdma.deviceFor(anyPort, options);
    memory = asking.defaultDomain().allocate(4096, Access.LOCAL_WRITE);
    server = new ReplyServer(serving, anyPort, 2, ReplyServerTest::negate);
    leaked = new FutureTask<>(this::serve);
    Thread.ofPlatform().start(leaked);
    goodClient = connect();
    assertAnswered(goodClient);
  }

  private static int negate(ByteBuffer message) {
    message.putLong(0, -message.getLong());
    return message.limit() == OVERANSWERED_BYTES ? message.capacity() + 1 : Long.BYTES;
  }

  private int serve() throws InterruptedException {
    while (!stopping) {
      server.serve(Duration.ofMillis(10));
    }
    server.close();
    return server.buffersTaken();
  }

  @AfterEach
  void theGoodClientIsStillServedAndNothingLeaks() throws Exception {
    try {
      assertAnswered(goodClient);
      stopping = true;
      assertThat(leaked.get(30, TimeUnit.SECONDS)).isZero();
      assertThat(goodClient.awaitDisconnect(TIMEOUT)).isTrue();
    } finally {
      stopping = true;
      asking.close();
      serving.close();
    }
  }

  @Test
  void aClientBeyondTheLimitIsRejected() throws Exception {
    assertAnswered(connect());

    assertThatExceptionOfType(RdmaException.class)
        .isThrownBy(this::connect)
        .matches(e -> e.reason() == RdmaException.Reason.REJECTED);
  }

  @Test
  void aClientThatAsksWithoutTakingRepliesIsDropped() throws Exception {
    Connection greedy = connect();
    for (int i = 0; i < 100; i++) {
      greedy.queuePair().postSend(i, memory, 0, Long.BYTES);
    }
    // On iwarp a reply completes once TCP has it, and so holds no buffer.
    if (!provider.equals("iwarp")) {
      assertThat(greedy.awaitDisconnect(TIMEOUT)).isTrue();
    }
  }

  @Test
  void aRequestThatIsTooLongCostsOnlyItsConnection() throws Exception {
    assertDroppedAfterSending(4096);
  }

  @Test
  void aRequestThatTheServiceCannotReadCostsOnlyItsConnection() throws Exception {
    assertDroppedAfterSending(3);
  }

  @Test
  void aReplyThatIsLongerThanItsBufferIsNotSent() throws Exception {
    assertDroppedAfterSending(OVERANSWERED_BYTES);
  }

  @Test
  void aClientThatBreaksItsQueuePairWithNoRequestIsDropped() throws Exception {
    Connection bad = connect();
    bad.queuePair().postWrite(1, memory, 0, Long.BYTES, 0, 12_345);
    assertThat(bad.awaitDisconnect(TIMEOUT)).isTrue();
  }

  private void assertDroppedAfterSending(int bytes) throws Exception {
    Connection bad = connect();
    bad.queuePair().postSend(1, memory, 0, bytes);
    assertThat(bad.awaitDisconnect(TIMEOUT)).isTrue();
  }

  private Connection connect() throws Exception {
    return asking.defaultDomain().queuePair().build().connect(server.address(), TIMEOUT);
  }

  private void assertAnswered(Connection client) throws Exception {
    QueuePair pair = client.queuePair();
    for (long number = 1; number <= 20; number++) {
      pair.postReceive(1, memory, 0, Long.BYTES);
      pair.postSendInline(2, ByteBuffer.allocate(Long.BYTES).putLong(0, number));
      pair.sendCompletions().awaitSuccess(TIMEOUT);
      pair.sendCompletions().awaitSuccess(TIMEOUT);
      assertThat(memory.asByteBuffer(0, Long.BYTES).getLong()).isEqualTo(-number);
    }
  }
}
