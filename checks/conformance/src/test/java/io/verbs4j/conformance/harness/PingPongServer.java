package io.verbs4j.conformance.harness;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.verbs4j.Access;
import io.verbs4j.Device;
import io.verbs4j.DeviceOptions;
import io.verbs4j.Gid;
import io.verbs4j.MemoryRegion;
import io.verbs4j.QueuePair;
import io.verbs4j.QueuePairAddress;
import io.verbs4j.Rdma;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.util.HexFormat;

/** Serves one run of rdma-core's {@code ibv_rc_pingpong}. It takes ADDRESS PORT BYTES MESSAGES. */
public final class PingPongServer {
  private static final Duration TIMEOUT = Duration.ofSeconds(30);
  // LID, queue pair, first sequence number and GID, in hexadecimal and ending in a zero byte.
  private static final int ADDRESS_BYTES = 52;
  private static final int MTU = 1024;

  private PingPongServer() {}

  public static void main(String[] arguments) throws Exception {
    InetAddress host = InetAddress.ofLiteral(arguments[0]);
    int bytes = Integer.parseInt(arguments[2]);
    try (Device device = Rdma.open(DeviceOptions.DEFAULT.withSource(host));
        ServerSocket server = new ServerSocket(Integer.parseInt(arguments[1]), 1, host);
        Socket client = server.accept()) {
      MemoryRegion region = device.defaultDomain().allocate(2L * bytes, Access.LOCAL_WRITE);
      QueuePair pair =
          device
              .defaultDomain()
              .queuePair()
              .completions(device.newCompletionQueue(4), device.newCompletionQueue(4))
              .build();
      pair.postReceive(0, region, 0, bytes);
      connect(pair, client);
      for (int left = Integer.parseInt(arguments[3]); left > 0; left--) {
        pair.receiveCompletions().awaitSuccess(TIMEOUT);
        pair.postReceive(0, region, 0, bytes);
        pair.postSend(1, region, bytes, bytes);
        pair.sendCompletions().awaitSuccess(TIMEOUT);
      }
    }
  }

  private static void connect(QueuePair pair, Socket client) throws IOException {
    String[] peer =
        new String(client.getInputStream().readNBytes(ADDRESS_BYTES), US_ASCII).split("[:\0]", -1);
    QueuePairAddress own = pair.address();
    pair.connect(
        new QueuePairAddress(
            Gid.of(HexFormat.of().parseHex(peer[3])),
            0,
            HexFormat.fromHexDigits(peer[1]),
            HexFormat.fromHexDigits(peer[2]),
            MTU));
    String gid = HexFormat.of().formatHex(own.gid().toBytes());
    String answer = "%04x:%06x:%06x:%s\0".formatted(own.lid(), own.number(), own.sequence(), gid);
    client.getOutputStream().write(answer.getBytes(US_ASCII));
  }
}
