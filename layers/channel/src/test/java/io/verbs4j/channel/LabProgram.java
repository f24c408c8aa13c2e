package io.verbs4j.channel;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.verbs4j.MemoryRegion;
import io.verbs4j.RdmaException;
import io.verbs4j.RemoteRegion;
import io.verbs4j.support.ProcessUsage;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * Both ends of lab/checks/channel. It leaves JUnit out, which takes the guest long to load.
 *
 * <p>{@code serve ADDRESS...} serves two clients at each address with a kernel device, of which it
 * is the first itself. {@code connect PROVIDER=ADDRESS...} is the second. {@code vanish
 * PROVIDER=ADDRESS...} prints its process id and connects once more, to be frozen.
 */
final class LabProgram {
  private static final int PORT = 7480;
  private static final int VANISHING_PORT = 7481;
  private static final Duration KEEPALIVE = Duration.ofSeconds(3);
  private static final int MESSAGE_BYTES = 300_000;
  private static final long STREAM_BYTES = 8 << 20;
  private static final Duration PATIENCE = Duration.ofMinutes(5);
  private static final ChannelOptions OPTIONS =
      ChannelOptions.DEFAULT
          .withSecret(SharedSecret.of("the lab's"))
          .withSpin(Duration.ZERO)
          .withTimeout(PATIENCE)
          .withLinger(PATIENCE)
          .withConnectTimeout(PATIENCE);

  private LabProgram() {}

  public static void main(String[] args) throws Exception {
    List<String> targets = List.of(args).subList(1, args.length);
    if (args[0].equals("connect")) {
      for (String target : targets) {
        String[] parts = target.split("=", 2);
        connect(parts[0], new InetSocketAddress(parts[1], PORT));
      }
      return;
    }
    if (args[0].equals("vanish")) {
      vanish(targets);
      return;
    }
    List<ChannelListener> listeners = new ArrayList<>();
    for (String host : targets) {
      var listener =
          ChannelListener.listen(
              new InetSocketAddress(host, PORT), OPTIONS.withProviders("ibverbs"));
      listeners.add(listener);
      var serving = Ends.run(() -> serve(listener));
      connect("ibverbs", listener.address());
      serving.task().get();
      checkLockedMemory(listener);
    }
    System.out.println("waiting for the host");
    for (ChannelListener listener : listeners) {
      try (listener) {
        serve(listener);
      }
    }
    noticeVanishing(targets);
  }

  /** These devices have no keepalive, and an idle channel sends nothing that could fail. */
  private static void noticeVanishing(List<String> hosts) throws Exception {
    ChannelOptions options = OPTIONS.withProviders("ibverbs").withKeepalive(KEEPALIVE);
    List<ChannelListener> listeners = new ArrayList<>();
    for (String host : hosts) {
      listeners.add(ChannelListener.listen(new InetSocketAddress(host, VANISHING_PORT), options));
    }
    System.out.println("waiting for the one that vanishes");
    List<MessageChannel> channels = new ArrayList<>();
    for (ChannelListener listener : listeners) {
      channels.add(listener.accept(PATIENCE));
    }
    // A peer that is only idle must outlast this.
    Thread.sleep(KEEPALIVE.multipliedBy(2));
    for (MessageChannel channel : channels) {
      channel.send(new byte[1]);
      check("an idle peer's answer", channel.receive() != null);
    }
    System.out.println("waiting for it to vanish");
    for (MessageChannel channel : channels) {
      try {
        channel.receive();
        throw new IOException(channel + " has heard from a frozen peer");
      } catch (RdmaException e) {
        check("the reason in " + e, e.reason() == RdmaException.Reason.PEER_LOST);
        System.out.println(channel + ": " + e.getMessage());
      }
    }
    System.out.println("noticed");
  }

  /** A software provider answers nothing while its process is stopped, like a host that is gone. */
  private static void vanish(List<String> targets) throws Exception {
    System.out.println(ProcessHandle.current().pid());
    List<MessageChannel> channels = new ArrayList<>();
    for (String target : targets) {
      String[] parts = target.split("=", 2);
      var address = new InetSocketAddress(parts[1], VANISHING_PORT);
      channels.add(MessageChannel.connect(address, OPTIONS.withProviders(parts[0])));
    }
    for (MessageChannel channel : channels) {
      channel.send(channel.receive());
    }
    Thread.sleep(PATIENCE);
  }

  private static void serve(ChannelListener listener) throws IOException {
    try (MessageChannel channel = listener.accept(PATIENCE)) {
      MemoryRegion region = channel.expose(MESSAGE_BYTES);
      channel.send(region.remote().encode());
      channel.send(region, 0, channel.receive(region, 0, MESSAGE_BYTES));
      channel.send(text(RandomStream.read(channel)).getBytes(US_ASCII));
      // Closing follows at once, with the last window still on its way.
      RandomStream.write(channel, STREAM_BYTES);
    }
  }

  private static void connect(String provider, InetSocketAddress address) throws IOException {
    try (MessageChannel channel =
        MessageChannel.connect(address, OPTIONS.withProviders(provider))) {
      RemoteRegion remote = RemoteRegion.decode(channel.receive());
      byte[] message = Ends.bytes(MESSAGE_BYTES);
      ByteBuffer back = ByteBuffer.allocate(MESSAGE_BYTES);
      check("the first update", channel.fetchAndAdd(remote, 8, 5) == 0);
      check("the second update", channel.compareAndSwap(remote, 8, 5, 9) == 5);
      channel.writeRemote(ByteBuffer.wrap(message, 0, MESSAGE_BYTES - 16), remote, 16);
      channel.readRemote(back.limit(MESSAGE_BYTES - 16), remote, 16);
      check("the read", back.flip().equals(ByteBuffer.wrap(message, 0, MESSAGE_BYTES - 16)));

      MemoryRegion local = channel.allocate(MESSAGE_BYTES);
      local.asByteBuffer(0, MESSAGE_BYTES).put(message);
      channel.send(local, 0, MESSAGE_BYTES);
      check("the large message", Arrays.equals(channel.receive(), message));

      String sent = text(RandomStream.write(channel, STREAM_BYTES));
      // This waits for a probe, which on a NIC is also the keepalive.
      channel.outputStream().close();
      check("the stream out", new String(channel.receive(), US_ASCII).equals(sent));
      check("the stream back", text(RandomStream.read(channel)).equals(sent));
      System.out.println(channel + ": " + sent + " each way");
    }
  }

  /** The kernel counts what its devices pin. */
  private static void checkLockedMemory(ChannelListener listener) throws Exception {
    long before = pinnedKib();
    try (Ends ends =
        new Ends(
            MessageChannel.connect(listener.address(), OPTIONS.withProviders("ibverbs")),
            listener.accept(PATIENCE))) {
      long idle = pinnedKib();
      var sending = Ends.run(() -> ends.client().send(Ends.bytes(1 << 20)));
      ends.server().nextLength();
      long busy = 0;
      ByteBuffer piece = ByteBuffer.allocate(1 << 16);
      for (int left = 1 << 20; left > 0; left -= ends.server().read(piece.clear())) {
        busy = Math.max(busy, pinnedKib());
      }
      sending.task().get();
      long deadline = System.nanoTime() + PATIENCE.toNanos();
      while (pinnedKib() > idle && deadline - System.nanoTime() > 0) {
        Thread.sleep(100);
      }
      System.out.printf(
          "a channel's two ends pin %s KiB, %s under load, and then %s%n",
          idle - before, busy - before, pinnedKib() - before);
      check("the locked memory", busy > idle && pinnedKib() <= idle);
    }
  }

  private static long pinnedKib() {
    return ProcessUsage.pinnedBytes() >> 10;
  }

  private static String text(RandomStream stream) {
    return stream.bytes() + " bytes with CRC-32C " + Long.toHexString(stream.checksum());
  }

  private static void check(String what, boolean good) throws IOException {
    if (!good) {
      throw new IOException(what + " is wrong");
    }
  }
}
