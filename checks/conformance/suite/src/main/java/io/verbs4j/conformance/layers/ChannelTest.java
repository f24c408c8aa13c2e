package io.verbs4j.conformance.layers;

import static io.verbs4j.conformance.harness.Bytes.pattern;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.channel.ChannelListener;
import io.verbs4j.channel.ChannelOptions;
import io.verbs4j.channel.MessageChannel;
import io.verbs4j.conformance.harness.Conformance;
import io.verbs4j.conformance.harness.Pending;
import io.verbs4j.conformance.harness.Side;
import java.net.InetSocketAddress;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A device carries channels. Their own module tests the rest of what they promise. */
class ChannelTest extends Conformance {
  /** The largest is more than a window, so credits must come back. */
  private static final List<Integer> SIZES = List.of(1, 4097, 65_536, (2 << 20) + 3);

  @Test
  @Tag(SELFTEST)
  void messagesComeBackWholeAndThenTheChannelEnds() throws Exception {
    InetSocketAddress address =
        b.call(side ->
            side.put(side.own(ChannelListener.listen(side.anyPort(), options(side)))).address());
    Pending<Void> echoing =
        b.start(side -> {
          try (MessageChannel channel = side.get(ChannelListener.class).accept(side.patience())) {
            for (byte[] message; (message = channel.receive()) != null; ) {
              channel.send(message);
            }
          }
        });

    a.run(side -> {
      try (MessageChannel channel = MessageChannel.connect(address, options(side))) {
        for (int size : SIZES) {
          channel.send(pattern(size, size));
          assertThat(Arrays.mismatch(channel.receive(), pattern(size, size)))
              .as("the first wrong byte of %s", size)
              .isEqualTo(-1);
        }
        channel.shutdownOutput();
        assertThat(channel.receive()).isNull();
      }
    });
    echoing.get();
  }

  private static ChannelOptions options(Side side) {
    return ChannelOptions.DEFAULT.withDevices(side.options()).withTimeout(side.patience());
  }
}
