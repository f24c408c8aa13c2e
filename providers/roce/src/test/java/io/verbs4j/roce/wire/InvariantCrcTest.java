package io.verbs4j.roce.wire;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.Gid;
import io.verbs4j.roce.sim.Datagram;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.nio.ByteBuffer;
import java.util.HexFormat;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import java.util.zip.CRC32;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class InvariantCrcTest {
  private static Datagram longest(String from, String to) {
    Packet packet = new Packet();
    packet.start(Operation.WRITE_ONLY_IMMEDIATE, 2, 3);
    packet.payload = MemorySegment.ofArray(new byte[Packet.MAX_PAYLOAD]);
    packet.payloadLength = Packet.MAX_PAYLOAD;
    return Datagram.sealed(gid(from), gid(to), 0, Datagram.bytesOf(packet));
  }

  private static Gid gid(String address) {
    return Gid.of(InetAddress.ofLiteral(address));
  }

  @ParameterizedTest
  @CsvSource({"16, 7", "20, 0", "128, 63", "132, 64", "136, 65535", "4112, 7"})
  void itIsThePlainCrcOfTheMaskedHeadersAndThePacket(int length, int identification) {
    byte[] packet = new byte[length];
    new SplittableRandom(length).nextBytes(packet);
    String headers =
        "ffffffffffffffff"
            + "45ff%04x%04x4000ff11ffffc0000201c0000202".formatted(length + 28, identification)
            + "c00012b7%04xffff".formatted(length + 8);
    byte[] masked = packet.clone();
    masked[4] = -1;
    CRC32 plain = new CRC32();
    plain.update(HexFormat.of().parseHex(headers));
    plain.update(masked, 0, length - 4);
    byte[] expected = packet.clone();
    ByteBuffer.wrap(expected).order(LITTLE_ENDIAN).putInt(length - 4, (int) plain.getValue());
    Envelope envelope = new Envelope();
    envelope.setSource(gid("192.0.2.1"), 0xC000);
    envelope.setDestination(gid("192.0.2.2"), 4791);

    new InvariantCrc(MemorySegment.ofArray(packet)).seal(envelope, identification, 0, length);

    assertThat(packet).isEqualTo(expected);
  }

  @Test
  void aPacketsCrcDoesNotDependOnThePacketsBeforeIt() {
    SplittableRandom random = new SplittableRandom(1);
    Gid[] hosts = {gid("192.0.2.1"), gid("192.0.2.2"), gid("2001:db8::1"), gid("2001:db9::1")};
    byte[] packet = new byte[24];
    InvariantCrc used = new InvariantCrc(MemorySegment.ofArray(packet));
    Envelope envelope = new Envelope();
    for (int i = 0; i < 2000; i++) {
      envelope.setSource(hosts[random.nextInt(4)], random.nextInt(2));
      envelope.setDestination(hosts[random.nextInt(4)], random.nextInt(2));
      int length = random.nextBoolean() ? 20 : 24;
      byte[] expected = packet.clone();
      new InvariantCrc(MemorySegment.ofArray(expected)).seal(envelope, 1, 0, length);

      used.seal(envelope, 1, 0, length);

      assertThat(packet).isEqualTo(expected);
    }
  }

  @Test
  void anyIdentificationIsAccepted() {
    Datagram datagram = longest("192.0.2.1", "192.0.2.2");
    Packet packet = datagram.parse();
    InvariantCrc crc = new InvariantCrc(packet.payload);
    for (int identification = 0; identification <= 0xFFFF; identification += 51) {
      crc.seal(packet.envelope(), identification, 0, datagram.bytes().length);
      assertThat(datagram.check()).isNotNull();
    }
  }

  @ParameterizedTest
  @CsvSource({"192.0.2.1, 192.0.2.2", "2001:db8::1, 2001:db8::2"})
  void everyFlippedBitIsNoticedButThoseThatRoutersMayChange(String from, String to) {
    Datagram datagram = longest(from, to);

    assertThat(
            IntStream.range(0, 8 * datagram.bytes().length)
                .filter(bit -> datagram.withBitFlipped(bit).check() != null))
        .containsExactly(32, 33, 34, 35, 36, 37, 38, 39);
  }
}
