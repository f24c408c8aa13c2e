package io.verbs4j.roce.io;

import static io.verbs4j.CompletionStatus.SUCCESS;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.Device;
import io.verbs4j.MemoryRegion;
import io.verbs4j.QueuePair;
import io.verbs4j.RdmaException;
import io.verbs4j.RemoteRegion;
import io.verbs4j.roce.sim.Terms;
import java.lang.foreign.MemorySegment;
import java.util.SplittableRandom;

/** A queue pair to connect by hand, with memory that its peer may write and read. */
record ByHandEnd(Device device, QueuePair pair, MemoryRegion memory) implements AutoCloseable {
  private static final int BYTES = 1 << 20;

  /** Takes the device over. */
  static ByHandEnd on(Device device) throws RdmaException {
    var completions = device.newCompletionQueue(8);
    return new ByHandEnd(
        device,
        device.defaultDomain().queuePair().completions(completions).depth(4).build(),
        device.defaultDomain().allocate(2 * BYTES, Terms.allRights()));
  }

  /** Connects the two to each other. */
  void connect(ByHandEnd peer) throws RdmaException {
    pair.connect(peer.pair.address());
    peer.pair.connect(pair.address());
  }

  /** Writes many packets of noise, which must be the same when they are read back. */
  void writeAndReadBack(RemoteRegion there) throws Exception {
    byte[] noise = new byte[BYTES];
    new SplittableRandom(1).nextBytes(noise);
    memory.segment().copyFrom(MemorySegment.ofArray(noise));

    pair.postWrite(1, memory, 0, BYTES, there, 0);
    pair.postRead(2, memory, BYTES, BYTES, there, 0);
    for (int i = 0; i < 2; i++) {
      assertThat(
              pair.sendCompletions()
                  .await(done -> assertThat(done.status()).isEqualTo(SUCCESS), 1, RawPeer.PATIENCE))
          .isOne();
    }

    assertThat(memory.segment().asSlice(BYTES).mismatch(MemorySegment.ofArray(noise)))
        .isEqualTo(-1);
  }

  @Override
  public void close() {
    device.close();
  }
}
