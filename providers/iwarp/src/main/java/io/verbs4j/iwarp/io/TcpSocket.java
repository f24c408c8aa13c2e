package io.verbs4j.iwarp.io;

import io.verbs4j.iwarp.wire.Startup;
import io.verbs4j.soft.Routing;
import io.verbs4j.spi.Addresses;
import io.verbs4j.spi.DescriptorLender;
import java.io.IOException;
import java.net.Inet4Address;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import jdk.net.ExtendedSocketOptions;
import org.jspecify.annotations.Nullable;

/** A TCP socket that the reactor watches. It has one owner at a time, whose lock guards it. */
final class TcpSocket {
  // IP, TCP and the timestamp option.
  private static final int IPV4_OVERHEAD = 20 + 20 + 12;
  private static final int IPV6_OVERHEAD = 40 + 20 + 12;
  private static final int KEEPALIVE_PROBES = 2;
  private static final int LONGEST_KEEPALIVE_SECONDS = 32767;

  final SocketChannel channel;
  private final SelectorWaiter waiter;
  private final SelectionKey key;
  private @Nullable SocketLoan loan;
  private int interest;
  private boolean resets;

  /** Takes a channel over, and closes it if that fails. */
  TcpSocket(SocketChannel channel, SelectorWaiter waiter) throws IOException {
    this.channel = channel;
    this.waiter = waiter;
    try {
      channel.configureBlocking(false);
      channel.setOption(StandardSocketOptions.TCP_NODELAY, true);
      key = waiter.register(channel);
    } catch (IOException | OutOfMemoryError e) {
      SelectorWaiter.closeQuietly(channel);
      throw e;
    }
  }

  /** How many bytes a TCP segment from this address holds. NIO does not tell of the path's MTU. */
  static int segmentBytes(InetSocketAddress local) {
    return Routing.linkMtu(local.getAddress()) - overhead(local);
  }

  /** As {@link #segmentBytes}, assuming that another host has no more than Ethernet's usual MTU. */
  static int sureSegmentBytes(InetSocketAddress local, InetSocketAddress peer) {
    int bytes = segmentBytes(local);
    int usual = Routing.ETHERNET_MTU - overhead(local);
    return bytes <= usual || Addresses.isLocal(peer.getAddress()) ? bytes : usual;
  }

  private static int overhead(InetSocketAddress local) {
    return local.getAddress() instanceof Inet4Address ? IPV4_OVERHEAD : IPV6_OVERHEAD;
  }

  /** Gives the socket a new handler. The previous handler may still run once more. */
  void handTo(Runnable handler) {
    endLoan();
    key.attach(handler);
  }

  /** As {@link #handTo}, for a queue pair, whose handler a sleeping thread may run too. */
  void handToLendably(Runnable handler, DescriptorLender lender) {
    SocketLoan made = new SocketLoan(lender, handler, waiter, key, interest);
    handTo(made::readyAtHome);
    loan = made;
  }

  /** Sets the {@link SelectionKey} operations that have the handler run. */
  void watch(int operations) {
    if (operations == interest) {
      return;
    }
    if (loan != null) {
      loan.watch(operations);
    } else {
      waiter.watch(key, interest, operations);
    }
    interest = operations;
  }

  /** Writes the first bytes of the socket, which any send buffer has room for. */
  void send(Startup frame) throws IOException {
    ByteBuffer bytes = frame.encode();
    channel.write(bytes);
    if (bytes.hasRemaining()) {
      throw new IOException("the send buffer has no room for an MPA frame");
    }
  }

  void setTypeOfService(int value) throws IOException {
    if (value != 0) {
      channel.setOption(StandardSocketOptions.IP_TOS, value);
    }
  }

  /**
   * Sets whether the end of this process resets the socket, so that it cannot pass for a
   * disconnect.
   */
  void resetIfKilled(boolean value) {
    if (value != resets && channel.isOpen()) {
      resets = value;
      try {
        channel.setOption(StandardSocketOptions.SO_LINGER, value ? 0 : -1);
      } catch (IOException _) {
        // Some systems refuse options once the peer has reset the socket, which a read will show.
      }
    }
  }

  /** Has TCP probe an idle peer, and give it about this long to answer. */
  void keepAlive(Duration limit) throws IOException {
    channel.setOption(StandardSocketOptions.SO_KEEPALIVE, true);
    if (channel.supportedOptions().contains(ExtendedSocketOptions.TCP_KEEPIDLE)) {
      int seconds = Math.clamp(limit.toSeconds() / KEEPALIVE_PROBES, 1, LONGEST_KEEPALIVE_SECONDS);
      channel.setOption(ExtendedSocketOptions.TCP_KEEPIDLE, seconds);
      channel.setOption(ExtendedSocketOptions.TCP_KEEPINTERVAL, seconds);
      channel.setOption(ExtendedSocketOptions.TCP_KEEPCOUNT, KEEPALIVE_PROBES);
    }
  }

  void close() {
    endLoan();
    if (channel.isOpen()) {
      SelectorWaiter.closeQuietly(channel);
      // The descriptor stays open until the selector has let go of it.
      waiter.refresh();
    }
  }

  private void endLoan() {
    if (loan != null) {
      loan.end();
      loan = null;
    }
  }
}
