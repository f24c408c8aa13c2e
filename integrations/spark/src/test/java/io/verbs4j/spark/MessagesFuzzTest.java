package io.verbs4j.spark;

import static org.assertj.core.api.Assertions.assertThat;

import com.code_intelligence.jazzer.junit.FuzzTest;
import java.io.IOException;
import java.net.InetAddress;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.params.provider.MethodSource;

/** Every parser takes any bytes, and either names a fault or gives what is within its limits. */
class MessagesFuzzTest {
  private static final Messages.LocateRequest ASKED =
      new Messages.LocateRequest(5, List.of(new Block(1, 2, 3, 4), new Block(1, 3, 0, 9)));

  static List<byte[]> ownMessages() {
    List<Messages.Extent> extents =
        List.of(new Messages.Extent(9, 4, 1 << 20, 7), new Messages.Extent(5, 5, 2 << 20, 8));
    return Stream.of(
            Messages.write(ASKED, buffer()).flip(),
            Messages.writeAnswer(extents, buffer()).flip(),
            Messages.writeRefusal("no such block", buffer()).flip(),
            new ServerAddress(InetAddress.ofLiteral("10.1.2.3"), 7471, List.of("shm", "iwarp"))
                .encode())
        .map(message -> {
          byte[] bytes = new byte[message.remaining()];
          message.get(bytes);
          return bytes;
        })
        .toList();
  }

  @MethodSource("ownMessages")
  @FuzzTest(maxDuration = "3s")
  void parse(byte[] bytes) {
    if (bytes == null) {
      return;
    }
    parses(() -> {
      Messages.LocateRequest request = Messages.readRequest(ByteBuffer.wrap(bytes));
      assertThat(Messages.write(request, buffer()).flip()).isEqualTo(ByteBuffer.wrap(bytes));
    });
    parses(() -> {
      List<Messages.Extent> extents = Messages.readAnswer(ByteBuffer.wrap(bytes), ASKED);
      assertThat(extents).isNotEmpty().allMatch(extent -> extent.length() >= 0);
      assertThat(extents).filteredOn(Messages.Extent::endsBlock).hasSizeLessThanOrEqualTo(2);
      assertThat(extents.stream().mapToLong(Messages.Extent::length).sum())
          .isLessThanOrEqualTo(Messages.MOST_DATA_BYTES);
    });
    parses(() -> {
      ServerAddress serverAddress = ServerAddress.decode(ByteBuffer.wrap(bytes));
      assertThat(ServerAddress.decode(serverAddress.encode())).isEqualTo(serverAddress);
    });
  }

  private interface Parser {
    void run() throws IOException;
  }

  private static void parses(Parser parser) {
    try {
      parser.run();
    } catch (IOException refused) {
      assertThat(refused.getMessage()).matches("[ -~]+");
    }
  }

  private static ByteBuffer buffer() {
    return ByteBuffer.allocate(Messages.LONGEST);
  }
}
