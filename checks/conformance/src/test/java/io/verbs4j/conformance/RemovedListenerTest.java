package io.verbs4j.conformance;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.verbs4j.DeviceOptions;
import io.verbs4j.Listener;
import io.verbs4j.Rdma;
import io.verbs4j.fabric.EventError;
import io.verbs4j.fabric.EventQueue;
import io.verbs4j.fabric.PendingErrorException;
import io.verbs4j.testkit.Faults;
import io.verbs4j.testkit.Testbed;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import org.junit.jupiter.api.Test;

/** It needs the test kit, which the fabric's own tests lack. */
class RemovedListenerTest {
  @Test
  void anEventQueueReportsThatItsListenersDeviceWasRemoved() throws Exception {
    InetSocketAddress anyPort = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
    try (Testbed testbed = Testbed.of(DeviceOptions.DEFAULT.withProviders("shm"), 1);
        EventQueue queue = EventQueue.open(4)) {
      Faults host = testbed.newHost();
      try (Listener listener = Rdma.listen(anyPort, host.options())) {
        queue.bind(listener);

        host.removeDevice();

        assertThatThrownBy(() -> queue.await(Duration.ofSeconds(10)))
            .isInstanceOf(PendingErrorException.class);
        EventError error = queue.readError();
        assertThat(error.source()).isSameAs(listener);
        assertThat(error.cause()).hasMessageContaining("was removed");
      }
    }
  }
}
