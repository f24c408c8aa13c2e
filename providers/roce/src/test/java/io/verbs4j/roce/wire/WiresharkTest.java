package io.verbs4j.roce.wire;

import static io.verbs4j.harness.Prerequisites.needsProgram;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.Device;
import io.verbs4j.MemoryRegion;
import io.verbs4j.QueuePairType;
import io.verbs4j.roce.sim.Datagram;
import io.verbs4j.roce.sim.Office;
import io.verbs4j.roce.sim.Samples;
import io.verbs4j.roce.sim.SimulatedProvider;
import io.verbs4j.roce.sim.Terms;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Wireshark's dissector, as a second opinion on what the engines send. */
class WiresharkTest {
  private static final int RAW_IP = 101;

  @TempDir Path folder;

  @BeforeAll
  static void needsTshark() {
    needsProgram("tshark", "tshark");
  }

  @Test
  void everyOpcodeIsDissectedAsWeReadIt() throws Exception {
    List<Datagram> sent = new ArrayList<>();
    try (Device device = SimulatedProvider.openDevice()) {
      MemoryRegion region = device.defaultDomain().allocate(4096, Terms.allRights());
      for (QueuePairType type : QueuePairType.values()) {
        sent.addAll(Samples.ofTransport(region, device, type, "192.0.2.1", "192.0.2.2"));
        sent.addAll(Samples.ofTransport(region, device, type, "2001:db8::1", "2001:db8::2"));
      }
    }
    List<Map<String, String>> frames = dissect(sent);

    assertThat(sent.stream().map(datagram -> datagram.parse().opcode).distinct())
        .containsExactlyInAnyOrderElementsOf(
            IntStream.range(0, 256)
                .filter(opcode -> Operation.traits(opcode) != 0)
                .boxed()
                .toList());
    for (int i = 0; i < sent.size(); i++) {
      assertThat(frames.get(i))
          .as("frame %d", i + 1)
          .containsAllEntriesOf(fieldsOf(sent.get(i).parse()));
    }
  }

  private static Map<String, String> fieldsOf(Packet packet) {
    Map<String, Number> fields = new HashMap<>();
    fields.putAll(
        Map.of(
            "bth.opcode",
            packet.opcode,
            "bth.destqp",
            packet.destination,
            "bth.psn",
            packet.sequence));
    fields.putAll(
        Map.of(
            "bth.se",
            packet.solicited ? 1 : 0,
            "bth.a",
            packet.wantsAck ? 1 : 0,
            "bth.padcnt",
            -packet.payloadLength & 3));
    if (packet.has(Operation.REMOTE_HEADER)) {
      fields.putAll(
          Map.of(
              "reth.va", packet.address, "reth.r_key", packet.key, "reth.dmalen", packet.length));
    }
    if (packet.has(Operation.ATOMIC_HEADER)) {
      fields.putAll(Map.of("atomiceth.swapdt", packet.operand, "atomiceth.cmpdt", packet.compare));
    }
    if (packet.has(Operation.ACK_HEADER)) {
      fields.putAll(Map.of("aeth.syndrome", packet.syndrome, "aeth.msn", packet.messages));
    }
    if (packet.has(Operation.ATOMIC_RESULT)) {
      fields.put("atomicacketh.origremdt", packet.operand);
    }
    if (packet.has(Operation.DATAGRAM_HEADER)) {
      fields.putAll(Map.of("deth.q_key", Samples.QUEUE_KEY, "deth.srcqp", packet.sender));
    }
    if (packet.has(Operation.IMMEDIATE)) {
      fields.put("immdt", Samples.IMMEDIATE);
    }
    Map<String, String> texts = new HashMap<>();
    fields.forEach((name, value) ->
        texts.put(
            name,
            value instanceof Integer word
                ? Integer.toHexString(word)
                : Long.toHexString(value.longValue())));
    return texts;
  }

  @Test
  void everyManagerMessageIsDissected() throws Exception {
    List<Map<String, String>> frames = dissect(Samples.ofManager("192.0.2.1", "192.0.2.2"));

    assertThat(frames.stream().map(frame -> frame.get("mad.attributeid")).distinct())
        .containsExactlyInAnyOrder("10", "11", "12", "13", "14", "15", "16", "17", "18");
    assertThat(first(frames, "10"))
        .containsEntry("cm.req.serviceid.dport", Integer.toHexString(Office.PORT))
        .containsEntry("cm.req.localqpn", Integer.toHexString(Samples.CALLER))
        .containsEntry("cm.req.responderres", "5")
        .containsEntry("cm.req.initdepth", "3")
        .containsEntry("cm.req.pppmtu", "5")
        .containsEntry("cm.req.retrcount", "6")
        .containsEntry("cm.req.ip_cm.sip4", "c0000201")
        .containsEntry("cm.req.ip_cm.dip4", "c0000202");
    assertThat(first(frames, "13"))
        .containsEntry("cm.rep.localqpn", Integer.toHexString(Samples.ACCEPTOR))
        .containsEntry("cm.rep.respres", "5")
        .containsEntry("cm.rep.initdepth", "3");
    assertThat(first(frames, "12")).containsEntry("cm.rej.reason", "1c");
  }

  private static Map<String, String> first(List<Map<String, String>> frames, String attribute) {
    return frames.stream()
        .filter(frame -> attribute.equals(frame.get("mad.attributeid")))
        .findFirst()
        .orElseThrow();
  }

  /** Each frame's InfiniBand fields, in hexadecimal without leading zeros. */
  private List<Map<String, String>> dissect(List<Datagram> datagrams) throws Exception {
    Files.write(folder.resolve("capture"), capture(datagrams));
    // The payloads are not messages of the protocols that would otherwise claim them.
    List<String> command = new ArrayList<>(List.of("tshark", "-n", "-r", "capture", "-T", "pdml"));
    for (String protocol :
        List.of("rpcordma", "smb_direct", "iser", "nvme-rdma", "infiniband_sdp")) {
      command.addAll(List.of("--disable-protocol", protocol));
    }
    Process process =
        new ProcessBuilder(command)
            .directory(folder.toFile())
            .redirectOutput(folder.resolve("tree").toFile())
            .redirectError(folder.resolve("errors").toFile())
            .start();
    try {
      assertThat(process.waitFor()).as(Files.readString(folder.resolve("errors"))).isZero();
    } finally {
      process.destroy();
    }
    String tree = Files.readString(folder.resolve("tree"));
    assertThat(tree.lines().filter(line -> line.contains("_ws.malformed"))).isEmpty();
    Pattern field =
        Pattern.compile("<field name=\"infiniband\\.([^\"]+)\"[^>]*? value=\"0*([0-9a-fA-F]+)\"");
    List<Map<String, String>> frames = new ArrayList<>();
    for (String frame : tree.substring(tree.indexOf("<packet>") + 1).split("<packet>", -1)) {
      Map<String, String> fields = new HashMap<>();
      field
          .matcher(frame)
          .results()
          .forEach(found -> fields.put(found.group(1), found.group(2).toLowerCase(Locale.ROOT)));
      frames.add(fields);
    }
    assertThat(frames).hasSameSizeAs(datagrams);
    return frames;
  }

  private static byte[] capture(List<Datagram> datagrams) {
    ByteBuffer file = ByteBuffer.allocate(1 << 20);
    file.putInt(0xA1B2_C3D4).putInt(0x0002_0004).putLong(0).putInt(0xFFFF).putInt(RAW_IP);
    for (Datagram datagram : datagrams) {
      byte[] header = new byte[Envelope.GLOBAL_HEADER_BYTES];
      datagram
          .parse()
          .envelope()
          .writeGlobalHeader(MemorySegment.ofArray(header), datagram.bytes().length);
      int ipBytes = Envelope.isIpv4(datagram.from()) ? Envelope.IPV4_BYTES : header.length;
      int udpBytes = Envelope.UDP_BYTES + datagram.bytes().length;
      file.putLong(0).putInt(ipBytes + udpBytes).putInt(ipBytes + udpBytes);
      file.put(header, header.length - ipBytes, ipBytes);
      file.putInt((Datagram.PORT << 16) | Datagram.PORT)
          .putInt(udpBytes << 16)
          .put(datagram.bytes());
    }
    return Arrays.copyOf(file.array(), file.position());
  }
}
