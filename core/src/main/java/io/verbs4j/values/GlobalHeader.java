package io.verbs4j.values;

import io.verbs4j.AddressHandle;
import io.verbs4j.AddressPath;
import io.verbs4j.Completion;
import io.verbs4j.Gid;
import io.verbs4j.MemoryRegion;
import io.verbs4j.PortInfo;
import java.nio.ByteBuffer;

/**
 * Reads the 40 bytes in front of a datagram: an InfiniBand global route header or an IPv6 header,
 * which have one layout, or an IPv4 header in the last 20.
 */
public final class GlobalHeader {
  private static final int IPV4_AT = 20;

  private GlobalHeader() {}

  public static AddressPath replyPath(
      Completion datagram, MemoryRegion region, long offset, PortInfo port) {
    AddressPath path;
    if (datagram.hasGlobalHeader()) {
      path = globalPath(region.asByteBuffer(offset, AddressHandle.HEADER_BYTES), port);
    } else {
      path = AddressPath.toLid(0);
    }
    if (!port.needsGlobalRoute()) {
      path =
          path.withLid(datagram.sourceLid())
              .withServiceLevel(datagram.serviceLevel())
              .withPathBits(datagram.pathBits());
    }
    return path.withPort(port.number());
  }

  public static AddressPath globalPath(ByteBuffer header, PortInfo port) {
    Gid source;
    Gid destination;
    AddressPath path;
    if (isIpv4(header)) {
      source = mapped(header.getInt(IPV4_AT + 12));
      destination = mapped(header.getInt(IPV4_AT + 16));
      path = AddressPath.to(source).withTrafficClass(header.get(IPV4_AT + 1) & 0xFF);
    } else {
      source = new Gid(header.getLong(8), header.getLong(16));
      destination = new Gid(header.getLong(24), header.getLong(32));
      int first = header.getInt(0);
      path =
          AddressPath.to(source)
              .withTrafficClass(first >>> 20 & 0xFF)
              .withFlowLabel(first & 0xF_FFFF);
    }
    for (PortInfo.GidEntry entry : port.gids()) {
      if (entry.gid().equals(destination)) {
        return path.withGidIndex(entry.index());
      }
    }
    return path;
  }

  // The first 20 bytes are undefined for IPv4, so only its checksum tells the two apart.
  private static boolean isIpv4(ByteBuffer header) {
    if ((header.get(0) & 0xF0) != 0x60) {
      return true;
    }
    int sum = 0;
    for (int at = IPV4_AT; at < AddressHandle.HEADER_BYTES; at += 2) {
      sum += header.getChar(at);
    }
    return header.get(IPV4_AT) == 0x45 && sum % 0xFFFF == 0;
  }

  private static Gid mapped(int ipv4) {
    return new Gid(0, 0xFFFF_0000_0000L | Integer.toUnsignedLong(ipv4));
  }
}
