package io.verbs4j.channel;

import static io.verbs4j.Access.LOCAL_WRITE;
import static io.verbs4j.Access.REMOTE_ATOMIC;
import static io.verbs4j.Access.REMOTE_READ;
import static io.verbs4j.Access.REMOTE_WRITE;

import io.verbs4j.Access;
import io.verbs4j.Allocation;
import io.verbs4j.DeviceInfo;
import io.verbs4j.MemoryRegion;
import io.verbs4j.RdmaException;
import io.verbs4j.RemoteRegion;
import io.verbs4j.channel.protocol.ChannelProtocol;
import io.verbs4j.link.MessageReader;
import io.verbs4j.link.connect.Circuit;
import io.verbs4j.link.connect.Dialler;
import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.io.OutputStream;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import java.nio.ReadOnlyBufferException;
import java.nio.channels.ByteChannel;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * A reliable, ordered connection that carries messages or a stream of bytes, and gives access to
 * the memory that the peer exposes. Reading it as a stream ignores where messages end.
 *
 * <p>Thread-safe: calls that send, that receive and that reach remote memory go on side by side,
 * and each message or write stays in one piece. A waiting virtual thread holds no carrier. Memory
 * that is passed to a call is the caller's again when the call returns or throws.
 *
 * <p>A call that waits longer than the {@linkplain #setTimeout timeout} throws {@link
 * SocketTimeoutException}, and one that is interrupted throws {@link InterruptedIOException} and
 * keeps the interrupt. If it had moved nothing yet, the channel goes on working. Otherwise the
 * connection is failed, since a posted request cannot be cancelled. The peer's death is an {@link
 * RdmaException}, and never the end of the stream.
 */
public final class MessageChannel implements ByteChannel {
  /** From {@link #tryReceive}: no whole message has arrived. */
  public static final int NOTHING_YET = MessageReader.NOTHING_YET;

  final Driver driver;
  private final Circuit circuit;
  private final RemoteMemory remote;
  private final Sender sender;
  private final Receiver receiver;

  /** Owns the circuit, also if it throws. */
  MessageChannel(Circuit circuit, ChannelOptions options) {
    this.circuit = circuit;
    try {
      driver = new Driver(circuit, options);
      remote = new RemoteMemory(driver);
      sender = new Sender(driver);
      receiver = new Receiver(driver);
      driver.start();
    } catch (RuntimeException | Error e) {
      circuit.destroy();
      throw e;
    }
  }

  /** Connects to a {@link ChannelListener}, with the default options. */
  public static MessageChannel connect(InetSocketAddress address) throws IOException {
    return connect(address, ChannelOptions.DEFAULT);
  }

  /**
   * Connects to a {@link ChannelListener}.
   *
   * @throws RdmaException with the reason, such as another protocol, version or secret
   */
  public static MessageChannel connect(InetSocketAddress address, ChannelOptions options)
      throws IOException {
    try {
      return new MessageChannel(
          Dialler.connect(address, ChannelProtocol.linkOptions(options), new byte[0]), options);
    } catch (InterruptedException e) {
      throw Driver.interrupted();
    }
  }

  /** This end's address. */
  public InetSocketAddress localAddress() {
    return circuit.route().source();
  }

  /** The peer's address. */
  public InetSocketAddress remoteAddress() {
    return circuit.route().destination();
  }

  /** The device that it runs on. */
  public DeviceInfo device() {
    return circuit.queuePair().device().info();
  }

  /** The longest message that the peer takes. A longer one is refused before any of it is sent. */
  public long peerMaxMessageBytes() {
    return circuit.link().peer().maxMessageBytes();
  }

  /** Sets how long later calls may wait, in place of {@link ChannelOptions#timeout}. */
  public void setTimeout(Duration timeout) {
    driver.setTimeout(ChannelOptions.notNegative("the timeout", timeout));
  }

  /** Sends a message. It waits only for room at the peer, which has up to a window of it. */
  public void send(byte[] message) throws IOException {
    sender.send(message, 0, message.length);
  }

  /** Sends the buffer's remaining bytes as a message, and moves its position past them. */
  public void send(ByteBuffer message) throws IOException {
    sender.send(message, message.position(), message.remaining());
    message.position(message.limit());
  }

  /** Sends a segment as a message. */
  public void send(MemorySegment message) throws IOException {
    sender.send(message, 0, message.byteSize());
  }

  /**
   * Sends a message from one of this channel's regions. From 64 KiB up it is not copied, and the
   * call waits for the peer to receive it.
   */
  public void send(MemoryRegion region, long offset, long length) throws IOException {
    sender.send(region, offset, length);
  }

  /** Waits for a message and returns its length without taking it; -1 if the peer has finished. */
  public long nextLength() throws IOException {
    return receiver.nextLength();
  }

  /** Receives a message; null if the peer has finished. */
  public byte @Nullable [] receive() throws IOException {
    return receiver.receive();
  }

  /**
   * Receives a message at the buffer's position, and moves past it.
   *
   * @return its length; -1 if the peer has finished
   * @throws IOException if it does not fit, among other causes; it can then still be received
   */
  public int receive(ByteBuffer target) throws IOException {
    checkWritable(target);
    return advance(target, (int) receiver.receive(target, target.position(), target.remaining()));
  }

  /** Receives a message at the start of a segment, as {@link #receive(ByteBuffer)} does. */
  public long receive(MemorySegment target) throws IOException {
    if (target.isReadOnly()) {
      throw new IllegalArgumentException("the segment is read-only");
    }
    return receiver.receive(target, 0, target.byteSize());
  }

  /**
   * Receives a message into one of this channel's regions, as {@link #receive(ByteBuffer)} does. If
   * the region has {@link Access#REMOTE_WRITE}, a large message from a region of the peer's is
   * written straight into it. That shows the peer the key to all of the region.
   */
  public long receive(MemoryRegion region, long offset, long capacity) throws IOException {
    return receiver.receive(region, offset, capacity);
  }

  /** Reads at least one byte, if there is room; -1 if the peer has finished. */
  @Override
  public int read(ByteBuffer target) throws IOException {
    checkWritable(target);
    return advance(target, receiver.read(target, target.position(), target.remaining()));
  }

  /** Writes all of the remaining bytes. */
  @Override
  public int write(ByteBuffer source) throws IOException {
    int length = source.remaining();
    sender.write(source, source.position(), length);
    return advance(source, length);
  }

  /**
   * Sends the buffer's remaining bytes as a message, and moves past them, without waiting. What the
   * peer has no room for yet is copied to the heap, and follows by itself; closing waits for it.
   *
   * @return false, having taken nothing, while an earlier message is still held in that way or
   *     another thread is sending
   */
  public boolean trySend(ByteBuffer message) throws IOException {
    boolean taken = sender.trySend(message);
    advance(message, taken ? message.remaining() : 0);
    return taken;
  }

  /**
   * As {@link #receive(ByteBuffer)}, without waiting. A message that arrives in parts gathers on
   * the heap, with each call, until it is whole.
   *
   * @return its length; -1 if the peer has finished; {@link #NOTHING_YET} if no message is whole,
   *     or another thread is receiving
   */
  public int tryReceive(ByteBuffer target) throws IOException {
    checkWritable(target);
    return advance(target, receiver.tryReceive(target));
  }

  /** Reads the bytes that have arrived, if any, without waiting; -1 if the peer has finished. */
  public int tryRead(ByteBuffer target) throws IOException {
    checkWritable(target);
    return advance(target, receiver.tryRead(target));
  }

  /** Writes as many bytes as the peer has room for, if any, without waiting. */
  public int tryWrite(ByteBuffer source) throws IOException {
    return advance(source, sender.tryWrite(source));
  }

  /** How many bytes a read would get without waiting; 0 while another thread is receiving. */
  public long available() throws IOException {
    return receiver.available();
  }

  /** Its incoming bytes. Closing the stream closes the channel. */
  public InputStream inputStream() {
    return new ChannelStreams.Input(this, receiver);
  }

  /**
   * Its outgoing bytes. Closing the stream is {@link #shutdownOutput}, and then waits until the
   * peer's device has them all.
   */
  public OutputStream outputStream() {
    return new ChannelStreams.Output(this, sender);
  }

  /** Tells the peer that nothing more is coming. Receiving and remote access go on. */
  public void shutdownOutput() throws IOException {
    sender.finish(false);
  }

  /**
   * Allocates zeroed memory that the peer may read, write and update once it has been sent the
   * region's {@link MemoryRegion#remote}. It is freed when the region or the channel is closed.
   */
  public MemoryRegion expose(long size) throws IOException {
    return allocate(size, LOCAL_WRITE, REMOTE_READ, REMOTE_WRITE, REMOTE_ATOMIC);
  }

  /** Allocates a region in this channel's own protection domain, as {@link #expose} does. */
  public MemoryRegion allocate(long size, Access... access) throws IOException {
    driver.lock();
    try {
      return circuit.regions().allocate(size, access);
    } finally {
      driver.unlock();
    }
  }

  /**
   * Registers memory that stays the caller's and that several channels may share, until the region
   * or the channel is closed.
   */
  public MemoryRegion register(Allocation allocation, Access... access) throws IOException {
    driver.lock();
    try {
      return circuit.regions().register(allocation, access);
    } finally {
      driver.unlock();
    }
  }

  /** Fills the rest of a buffer from the peer's memory. A wrong key or right fails the channel. */
  public void readRemote(ByteBuffer target, RemoteRegion source, long sourceOffset)
      throws IOException {
    checkWritable(target);
    remote.transfer(true, target, source, sourceOffset);
  }

  /** Reads the peer's memory with no copy, into a region that has {@link Access#READ_SINK}. */
  public void readRemote(
      MemoryRegion target, long offset, long length, RemoteRegion source, long sourceOffset)
      throws IOException {
    remote.transfer(true, target, offset, length, source, sourceOffset);
  }

  /** Writes the rest of a buffer to the peer's memory, and returns when it is there. */
  public void writeRemote(ByteBuffer source, RemoteRegion target, long targetOffset)
      throws IOException {
    remote.transfer(false, source, target, targetOffset);
  }

  /** Writes to the peer's memory with no copy, and returns when the bytes are there. */
  public void writeRemote(
      MemoryRegion source, long offset, long length, RemoteRegion target, long targetOffset)
      throws IOException {
    remote.transfer(false, source, offset, length, target, targetOffset);
  }

  /** Adds to an aligned word of the peer's, in its byte order, and returns the old value. */
  public long fetchAndAdd(RemoteRegion target, long offset, long addend) throws IOException {
    return remote.update(target, offset, false, addend, 0);
  }

  /** Replaces an aligned word of the peer's if it is as expected, and returns the old value. */
  public long compareAndSwap(RemoteRegion target, long offset, long expected, long update)
      throws IOException {
    return remote.update(target, offset, true, expected, update);
  }

  /** Whether it has not been closed. One whose connection has failed must still be closed. */
  @Override
  public boolean isOpen() {
    return driver.isOpen();
  }

  /**
   * Delivers what has been sent, disconnects, and frees its regions. Calls that wait in other
   * threads throw; if that cuts a message or write short, the peer gets an exception in place of
   * the end. An interrupt does not cut it short, and stays set. Closing twice is harmless.
   *
   * @throws IOException if the peer's device did not take the data within {@link
   *     ChannelOptions#linger}, or the connection ended before it was known to have it all; the
   *     channel is closed all the same
   */
  @Override
  public void close() throws IOException {
    driver.close();
  }

  @Override
  public String toString() {
    return "channel to " + remoteAddress() + " on " + device().name();
  }

  private static void checkWritable(ByteBuffer target) {
    if (target.isReadOnly()) {
      throw new ReadOnlyBufferException();
    }
  }

  private static int advance(ByteBuffer buffer, int length) {
    buffer.position(buffer.position() + Math.max(0, length));
    return length;
  }
}
