package io.verbs4j.agent.nic;

import static io.verbs4j.linux.Pages.ALL;

import io.verbs4j.agent.sockets.Lane;
import io.verbs4j.channel.MessageChannel;
import io.verbs4j.linux.Bell;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** The base of the two directions of a {@link NicCarrier}. */
abstract class NicLane extends Lane {
  final NicCarrier carrier;
  final MessageChannel channel;

  NicLane(NicCarrier carrier, MessageChannel channel, Bell bell) {
    super(bell);
    this.carrier = carrier;
    this.channel = channel;
  }

  static ByteBuffer view(byte @Nullable [] array, long at, int length) {
    return array == null
        ? ALL.asSlice(at, length).asByteBuffer()
        : ByteBuffer.wrap(array, (int) at, length);
  }
}
