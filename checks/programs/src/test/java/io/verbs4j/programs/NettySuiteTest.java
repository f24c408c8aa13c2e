package io.verbs4j.programs;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.harness.Jvm;
import io.verbs4j.harness.Network;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;
import org.junit.platform.launcher.listeners.SummaryGeneratingListener;
import org.junit.platform.launcher.listeners.TestExecutionSummary;

/**
 * Netty's own socket tests as they are published, which pair NIO and blocking sockets in every way.
 * Their connections are brief, hence {@code eager}. Left out are those that need OpenSSL, connect
 * to outside addresses or measure time.
 */
@Tag("long")
@Timeout(600)
class NettySuiteTest {
  private static final String TESTS =
      """
      CompositeBufferGatheringWrite SocketAutoRead SocketBufRelease
      SocketCancelWrite SocketChannelEOF SocketChannelNotYetConnected SocketCloseForcibly
      SocketConditionalWritability SocketConnect SocketDataReadInitialState SocketEcho
      SocketExceptionHandling SocketFileRegion SocketFixedLengthEcho SocketGatheringWrite
      SocketHalfClosed SocketMultipleConnect SocketObjectEcho SocketReadPending SocketRst
      SocketShutdownOutputByPeer SocketShutdownOutputBySelf SocketSpdyEcho SocketSslEcho
      SocketSslGreeting
      SocketStartTls SocketStringEcho WriteBeforeRegistered
      """;

  @Test
  void passesOverSharedMemory() throws Exception {
    try (Network network = new Network();
        Jvm jvm = new Jvm(network.prefix(), List.of(Report.AGENT + ",eager"))) {
      for (String test : TESTS.strip().split("\\s+", -1)) {
        jvm.run(() -> pass(test));
      }
      Report report = new Report(jvm.exit());

      assertThat(report.count("shm", "bytes_received"))
          .isGreaterThan(2 * report.count("tcp", "bytes_received"));
    }
  }

  private static void pass(String test) {
    SummaryGeneratingListener listener = new SummaryGeneratingListener();
    LauncherFactory.create()
        .execute(
            LauncherDiscoveryRequestBuilder.request()
                .selectors(
                    DiscoverySelectors.selectClass(
                        "io.netty.testsuite.transport.socket." + test + "Test"))
                .build(),
            listener);
    TestExecutionSummary summary = listener.getSummary();
    assertThat(
            summary.getFailures().stream()
                .map(failure ->
                    failure.getTestIdentifier().getDisplayName() + ": " + failure.getException()))
        .as(test)
        .isEmpty();
    assertThat(summary.getTestsSucceededCount()).as(test).isPositive();
  }
}
