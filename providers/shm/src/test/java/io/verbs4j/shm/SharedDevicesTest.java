package io.verbs4j.shm;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.verbs4j.Connection;
import io.verbs4j.ConnectionRequest;
import io.verbs4j.Device;
import io.verbs4j.DeviceOptions;
import io.verbs4j.Listener;
import io.verbs4j.Rdma;
import io.verbs4j.SharedDevices;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Test;

class SharedDevicesTest {
  @Test
  void connectionsShareAHandleThatOutlivesThemAndClosesWithTheSet() throws Exception {
    DeviceOptions options = DeviceOptions.DEFAULT.withProviders("shm");
    List<Device> used = new ArrayList<>();
    SharedDevices shared = Rdma.share(options);
    try (shared;
        Listener listener = Rdma.listen(End.ANY_PORT, options)) {
      for (int i = 0; i < 2; i++) {
        FutureTask<Connection> accepting =
            new FutureTask<>(() -> {
              ConnectionRequest request = listener.take(End.PATIENCE);
              return request.accept(
                  request.device().defaultDomain().queuePair().build(), End.PATIENCE);
            });
        Thread.ofVirtual().start(accepting);
        try (Connection connection =
                shared.connect(
                    listener.address(),
                    End.PATIENCE,
                    (device, left) ->
                        device
                            .defaultDomain()
                            .queuePair()
                            .build()
                            .connect(listener.address(), left));
            var _ = accepting.get()) {
          used.add(connection.device());
        }
        assertThat(used.getLast().isOpen()).isTrue();
      }
    }

    assertThat(used.getLast()).isSameAs(used.getFirst());
    assertThat(used.getLast().isOpen()).isFalse();
    assertThatIllegalStateException()
        .isThrownBy(() ->
            shared.connect(
                new InetSocketAddress(End.ANY_PORT.getAddress(), 1), End.PATIENCE, (_, _) -> null));
  }
}
