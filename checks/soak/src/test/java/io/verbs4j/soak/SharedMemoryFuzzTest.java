package io.verbs4j.soak;

import static org.assertj.core.api.Assertions.assertThat;

import com.code_intelligence.jazzer.api.FuzzedDataProvider;
import com.code_intelligence.jazzer.junit.FuzzTest;
import io.verbs4j.Listener;
import io.verbs4j.RdmaException;
import java.net.InetAddress;
import java.util.SplittableRandom;
import java.util.random.RandomGenerator;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;

/** Lets Jazzer make the choices of the peer that writes garbage into a shared-memory link. */
class SharedMemoryFuzzTest {
  private static Listener door;

  @BeforeAll
  static void listen() throws RdmaException {
    door = new Trial("shm", "", InetAddress.getLoopbackAddress(), new SplittableRandom(1)).listen();
  }

  @AfterAll
  static void close() {
    door.close();
  }

  private record Choices(FuzzedDataProvider data) implements RandomGenerator {
    @Override
    public long nextLong() {
      return data.consumeLong();
    }

    @Override
    public long nextLong(long bound) {
      return data.consumeLong(0, bound - 1);
    }

    @Override
    public int nextInt(int bound) {
      return data.consumeInt(0, bound - 1);
    }
  }

  @FuzzTest(maxDuration = "10s")
  void onlyGrantedMemoryChangesAndEveryRequestCompletesOnce(FuzzedDataProvider data)
      throws Exception {
    assertThat(CorruptPeerRun.feed(door, new Choices(data)))
        .isIn("survived", "PROTOCOL_ERROR", "REQUEST_FAILED", "DISCONNECTED", "PERMISSION_DENIED");
  }
}
