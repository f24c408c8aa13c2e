package io.verbs4j.roce.engine;

import io.verbs4j.Gid;
import io.verbs4j.roce.wire.Field;
import io.verbs4j.roce.wire.ManagerMessage;
import io.verbs4j.roce.wire.ManagerMessage.Kind;
import java.net.InetSocketAddress;

/**
 * A message of the connection manager, with the addresses of the packet that carries it.
 *
 * @param translated whether NAT has rewritten those addresses, so that the packet failed its CRC
 */
public record AddressedMessage(Gid from, Gid to, ManagerMessage message, boolean translated) {
  /** A message whose packet passed its CRC. */
  public AddressedMessage(Gid from, Gid to, ManagerMessage message) {
    this(from, to, message, false);
  }

  /**
   * For a packet that failed its CRC: whether NAT explains that. A request states its addresses
   * twice, so if the two agree with each other and not with the packet, it is not merely damaged.
   * The refusal of such a request fails its CRC too, on the way back.
   */
  public boolean showsTranslation() {
    if (message.kind() == Kind.REJECT) {
      return message.get(Field.REJECT_REASON) == Refusal.INVALID_GID.reason;
    }
    if (message.kind() != Kind.REQUEST || !message.hasAddressing()) {
      return false;
    }
    Gid sender =
        new Gid(
            message.getLong(Field.REQUEST_SENDER_GID_HIGH),
            message.getLong(Field.REQUEST_SENDER_GID_LOW));
    Gid recipient =
        new Gid(
            message.getLong(Field.REQUEST_RECIPIENT_GID_HIGH),
            message.getLong(Field.REQUEST_RECIPIENT_GID_LOW));
    return sender.equals(Gid.of(message.source().getAddress()))
        && recipient.equals(Gid.of(message.destination().getAddress()))
        && !(sender.equals(from) && recipient.equals(to));
  }

  /** The code of the port space that a request or a look-up is for. */
  public long portSpace() {
    return message.getLong(Field.SERVICE) >>> 16;
  }

  /** The address of the sender of a request or a look-up. */
  public InetSocketAddress source() {
    InetSocketAddress stated = message.source();
    return isLocal() ? stated : new InetSocketAddress(from.toAddress(), stated.getPort());
  }

  /** Whom a request or a look-up is for. */
  public InetSocketAddress destination() {
    InetSocketAddress stated = message.destination();
    return isLocal() ? stated : new InetSocketAddress(to.toAddress(), stated.getPort());
  }

  /** Addresses an answer to the sender of this message. */
  AddressedMessage reply(ManagerMessage answer) {
    return new AddressedMessage(to, from, answer);
  }

  // On one host, loopback addresses stand in for those that the programs named. From elsewhere,
  // believing the addressing header would open a listener on loopback to the network.
  private boolean isLocal() {
    return from.toAddress().isLoopbackAddress() && to.toAddress().isLoopbackAddress();
  }
}
