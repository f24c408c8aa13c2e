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
import io.verbs4j.link.connect.Dialler;
import io.verbs4j.link.connect.VerbsLink;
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
 * <p>Thread-safe: calls that send, that receive and that reach remote memory go on side by side.
 * Each message or write stays in one piece. A waiting virtual thread holds no carrier. Memory that
 * is passed to a call is the caller's again when the call returns or throws.
 *
 * <p>A call that waits longer than the {@linkplain #setTimeout timeout} throws {@link
 * SocketTimeoutException}, and one that is interrupted throws {@link InterruptedIOException} and
 * keeps the interrupt. If the call had moved nothing yet, the channel goes on working. Otherwise
 * the connection is failed, since a posted request cannot be cancelled. A call on a closed channel
 * throws {@link java.nio.channels.ClosedChannelException}. The peer's death is an {@link
 * RdmaException}, and never the end of the stream.
 */
public final class MessageChannel implements ByteChannel {
  /** Returned by {@link #tryReceive} when no whole message has arrived. */
  public static final int NOTHING_YET = MessageReader.NOTHING_YET;

  final Driver driver;
  private final VerbsLink verbsLink;
  private final RemoteMemory remote;
  private final Sender sender;
  private final Receiver receiver;

  /** Takes ownership of the link, and destroys it if the constructor throws. */
  MessageChannel(VerbsLink verbsLink, ChannelOptions options) {
    this.verbsLink = verbsLink;
    try {
      driver = new Driver(verbsLink, options);
      remote = new RemoteMemory(driver);
      sender = new Sender(driver);
      receiver = new Receiver(driver);
      driver.start();
    } catch (RuntimeException | Error e) {
      verbsLink.destroy();
      throw e;
    }
  }

  /**
   * Connects to a {@link ChannelListener}, with the default options. The caller must close the
   * channel.
   *
   * @throws RdmaException with the reason, such as no listener, the connect timeout, or another
   *     protocol, version or secret
   * @throws InterruptedIOException if the thread is interrupted; the interrupt stays set
   */
  public static MessageChannel connect(InetSocketAddress address) throws IOException {
    return connect(address, ChannelOptions.DEFAULT);
  }

  /**
   * Connects to a {@link ChannelListener}, waiting at most {@link ChannelOptions#connectTimeout}.
   * The caller must close the channel.
   *
   * @throws RdmaException with the reason, such as no listener, the connect timeout, or another
   *     protocol, version or secret
   * @throws InterruptedIOException if the thread is interrupted; the interrupt stays set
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
    return verbsLink.route().source();
  }

  /** The peer's address. */
  public InetSocketAddress remoteAddress() {
    return verbsLink.route().destination();
  }

  /** The device that the channel runs on. */
  public DeviceInfo device() {
    return verbsLink.queuePair().device().info();
  }

  /** The longest message that the peer takes. A longer one is refused before any of it is sent. */
  public long peerMaxMessageBytes() {
    return verbsLink.link().peer().maxMessageBytes();
  }

  /**
   * Sets how long later calls may wait, in place of {@link ChannelOptions#timeout}.
   *
   * @throws IllegalArgumentException if the time is negative
   */
  public void setTimeout(Duration timeout) {
    driver.setTimeout(ChannelOptions.notNegative("the timeout", timeout));
  }

  /**
   * Sends a message. The bytes are copied, so the caller may reuse the memory on return. The call
   * waits only while the peer's {@link ChannelOptions#windowBytes} are full, so its return does not
   * mean that the peer has the message; {@link #close} waits for that.
   *
   * @throws IOException if the message is longer than {@link #peerMaxMessageBytes}, if the output
   *     is shut down, or for the causes in the class comment
   */
  public void send(byte[] message) throws IOException {
    sender.send(message, 0, message.length);
  }

  /**
   * Sends the buffer's remaining bytes as a message, and moves its position past them. Copies and
   * waits as {@link #send(byte[])} does.
   *
   * @throws IOException if the message is longer than {@link #peerMaxMessageBytes}, if the output
   *     is shut down, or for the causes in the class comment
   */
  public void send(ByteBuffer message) throws IOException {
    sender.send(message, message.position(), message.remaining());
    message.position(message.limit());
  }

  /**
   * Sends a segment as a message. Copies and waits as {@link #send(byte[])} does.
   *
   * @throws IOException if the message is longer than {@link #peerMaxMessageBytes}, if the output
   *     is shut down, or for the causes in the class comment
   */
  public void send(MemorySegment message) throws IOException {
    sender.send(message, 0, message.byteSize());
  }

  /**
   * Sends a message from one of this channel's regions. From 64 KiB up the bytes are not copied,
   * and the call waits for the peer to receive them. The range must not change until the call
   * returns.
   *
   * @throws IllegalArgumentException if the region is closed or not of this channel
   * @throws IndexOutOfBoundsException if a range lies outside its region
   * @throws IOException if the message is longer than {@link #peerMaxMessageBytes}, if the output
   *     is shut down, or for the causes in the class comment
   */
  public void send(MemoryRegion region, long offset, long length) throws IOException {
    sender.send(region, offset, length);
  }

  /**
   * Waits for a message and returns its length without taking it; -1 if the peer has finished.
   *
   * @throws IOException for the causes in the class comment
   */
  public long nextLength() throws IOException {
    return receiver.nextLength();
  }

  /**
   * Waits for the next message and returns it in a new array; null if the peer has finished.
   *
   * @throws IOException for the causes in the class comment
   */
  public byte @Nullable [] receive() throws IOException {
    return receiver.receive();
  }

  /**
   * Waits for the next message, copies it to the buffer's position, and moves the position past it.
   *
   * @return the message's length; -1 if the peer has finished
   * @throws ReadOnlyBufferException if the buffer is read-only
   * @throws IOException if the message does not fit, in which case it can still be received, or for
   *     the causes in the class comment
   */
  public int receive(ByteBuffer target) throws IOException {
    checkWritable(target);
    return advance(target, (int) receiver.receive(target, target.position(), target.remaining()));
  }

  /**
   * Receives a message at the start of a segment, as {@link #receive(ByteBuffer)} does.
   *
   * @throws IllegalArgumentException if the segment is read-only
   */
  public long receive(MemorySegment target) throws IOException {
    if (target.isReadOnly()) {
      throw new IllegalArgumentException("the segment is read-only");
    }
    return receiver.receive(target, 0, target.byteSize());
  }

  /**
   * Receives a message into one of this channel's regions, as {@link #receive(ByteBuffer)} does. If
   * the region has {@link Access#REMOTE_WRITE}, a large message from a region of the peer's is
   * written straight into it. That shows the peer the key to all of the region. The range is the
   * caller's again on return.
   *
   * @throws IllegalArgumentException if the region is closed or not of this channel
   * @throws IndexOutOfBoundsException if a range lies outside its region
   */
  public long receive(MemoryRegion region, long offset, long capacity) throws IOException {
    return receiver.receive(region, offset, capacity);
  }

  /**
   * Waits for at least one byte, unless the buffer is full, and reads what has arrived.
   *
   * @return the number of bytes read; -1 if the peer has finished
   * @throws ReadOnlyBufferException if the buffer is read-only
   * @throws IOException for the causes in the class comment
   */
  @Override
  public int read(ByteBuffer target) throws IOException {
    checkWritable(target);
    return advance(target, receiver.read(target, target.position(), target.remaining()));
  }

  /**
   * Writes all of the buffer's remaining bytes, waiting for room at the peer, and returns their
   * number. The bytes are copied, so the caller may reuse the memory on return.
   *
   * @throws IOException if the output is shut down, or for the causes in the class comment
   */
  @Override
  public int write(ByteBuffer source) throws IOException {
    int length = source.remaining();
    sender.write(source, source.position(), length);
    return advance(source, length);
  }

  /**
   * Sends the buffer's remaining bytes as a message, and moves past them, without waiting. What the
   * peer has no room for yet is copied to the heap, and follows by itself; closing waits for it.
   * The buffer is the caller's again on return.
   *
   * @return false, having taken nothing, while an earlier message is still held in that way or
   *     another thread is sending
   * @throws IOException if the message is longer than {@link #peerMaxMessageBytes}, if the output
   *     is shut down, or for the causes in the class comment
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
   * @throws ReadOnlyBufferException if the buffer is read-only
   * @throws IOException as {@link #receive(ByteBuffer)} does
   */
  public int tryReceive(ByteBuffer target) throws IOException {
    checkWritable(target);
    return advance(target, receiver.tryReceive(target));
  }

  /**
   * Reads the bytes that have arrived, without waiting.
   *
   * @return the number of bytes read; 0 if none has arrived or another thread is receiving; -1 if
   *     the peer has finished
   * @throws ReadOnlyBufferException if the buffer is read-only
   * @throws IOException for the causes in the class comment
   */
  public int tryRead(ByteBuffer target) throws IOException {
    checkWritable(target);
    return advance(target, receiver.tryRead(target));
  }

  /**
   * Copies and sends as many bytes as the peer has room for, without waiting.
   *
   * @return the number of bytes taken; 0 if there is no room or another thread is sending
   * @throws IOException if the output is shut down, or for the causes in the class comment
   */
  public int tryWrite(ByteBuffer source) throws IOException {
    return advance(source, sender.tryWrite(source));
  }

  /**
   * How many bytes a read would get without waiting; 0 while another thread is receiving.
   *
   * @throws IOException for the causes in the class comment
   */
  public long available() throws IOException {
    return receiver.available();
  }

  /**
   * The channel's incoming bytes as a stream, whose reads behave as {@link #read}. Closing the
   * stream closes the channel.
   */
  public InputStream inputStream() {
    return new ChannelStreams.Input(this, receiver);
  }

  /**
   * The channel's outgoing bytes as a stream, whose writes behave as {@link #write}. Closing the
   * stream does {@link #shutdownOutput}, and then waits until the peer's device has every byte.
   */
  public OutputStream outputStream() {
    return new ChannelStreams.Output(this, sender);
  }

  /**
   * Tells the peer that nothing more is coming. Receiving and remote access go on. Waits only until
   * a message that {@link #trySend} holds has left.
   *
   * @throws IOException if sent data is known to be lost, or for the causes in the class comment
   */
  public void shutdownOutput() throws IOException {
    sender.finish(false);
  }

  /**
   * Allocates zeroed memory that the peer may read, write and update once it has been sent the
   * region's {@link MemoryRegion#remote}. It is freed when the region or the channel is closed.
   *
   * @throws IOException if the channel is closed, or the device cannot register the memory
   */
  public MemoryRegion expose(long size) throws IOException {
    return allocate(size, LOCAL_WRITE, REMOTE_READ, REMOTE_WRITE, REMOTE_ATOMIC);
  }

  /**
   * Allocates a zeroed region with these rights in the channel's own protection domain. It is freed
   * when the region or the channel is closed.
   *
   * @throws IOException if the channel is closed, or the device cannot register the memory
   */
  public MemoryRegion allocate(long size, Access... access) throws IOException {
    driver.lock();
    try {
      return verbsLink.regions().allocate(size, access);
    } finally {
      driver.unlock();
    }
  }

  /**
   * Registers an allocation with this channel, until the region or the channel is closed. The
   * allocation stays the caller's to close, and several channels may register it.
   *
   * @throws IOException if the channel is closed, or the device cannot register the memory
   */
  public MemoryRegion register(Allocation allocation, Access... access) throws IOException {
    driver.lock();
    try {
      return verbsLink.regions().register(allocation, access);
    } finally {
      driver.unlock();
    }
  }

  /**
   * Fills the rest of a buffer from the peer's memory, through a copy, and moves its position to
   * the limit. Returns when the bytes have arrived.
   *
   * @throws ReadOnlyBufferException if the buffer is read-only
   * @throws IndexOutOfBoundsException if a range lies outside its region
   * @throws IOException if the peer refuses the key or the right, which fails the channel, or for
   *     the causes in the class comment
   */
  public void readRemote(ByteBuffer target, RemoteRegion source, long sourceOffset)
      throws IOException {
    checkWritable(target);
    remote.transfer(true, target, source, sourceOffset);
  }

  /**
   * Reads the peer's memory with no copy, into a region that has {@link Access#READ_SINK}. Returns
   * when the bytes have arrived; leave the range alone until then.
   *
   * @throws IllegalArgumentException if the region is closed or not of this channel
   * @throws IndexOutOfBoundsException if a range lies outside its region
   * @throws IOException if the peer refuses the key or the right, which fails the channel, or for
   *     the causes in the class comment
   */
  public void readRemote(
      MemoryRegion target, long offset, long length, RemoteRegion source, long sourceOffset)
      throws IOException {
    remote.transfer(true, target, offset, length, source, sourceOffset);
  }

  /**
   * Writes the rest of a buffer to the peer's memory, through a copy, and moves its position to the
   * limit. Returns when the bytes are in the peer's memory.
   *
   * @throws IndexOutOfBoundsException if a range lies outside its region
   * @throws IOException if the peer refuses the key or the right, which fails the channel, or for
   *     the causes in the class comment
   */
  public void writeRemote(ByteBuffer source, RemoteRegion target, long targetOffset)
      throws IOException {
    remote.transfer(false, source, target, targetOffset);
  }

  /**
   * Writes to the peer's memory with no copy, and returns when the bytes are there. The source
   * range must not change until then.
   *
   * @throws IllegalArgumentException if the region is closed or not of this channel
   * @throws IndexOutOfBoundsException if a range lies outside its region
   * @throws IOException if the peer refuses the key or the right, which fails the channel, or for
   *     the causes in the class comment
   */
  public void writeRemote(
      MemoryRegion source, long offset, long length, RemoteRegion target, long targetOffset)
      throws IOException {
    remote.transfer(false, source, offset, length, target, targetOffset);
  }

  /**
   * Atomically adds to a 64-bit word in the peer's memory, in the peer's byte order. Waits for the
   * answer, and returns the old value.
   *
   * @throws IllegalArgumentException if the word is not aligned to 8 bytes
   * @throws IndexOutOfBoundsException if a range lies outside its region
   * @throws IOException if the peer refuses the key or the right, which fails the channel, or for
   *     the causes in the class comment
   */
  public long fetchAndAdd(RemoteRegion target, long offset, long addend) throws IOException {
    return remote.update(target, offset, false, addend, 0);
  }

  /**
   * Atomically replaces a 64-bit word in the peer's memory if it equals {@code expected}. Waits for
   * the answer, and returns the old value.
   *
   * @throws IllegalArgumentException if the word is not aligned to 8 bytes
   * @throws IndexOutOfBoundsException if a range lies outside its region
   * @throws IOException if the peer refuses the key or the right, which fails the channel, or for
   *     the causes in the class comment
   */
  public long compareAndSwap(RemoteRegion target, long offset, long expected, long update)
      throws IOException {
    return remote.update(target, offset, true, expected, update);
  }

  /**
   * Whether {@link #close} has not been called. A channel whose connection has failed is still
   * open, and must be closed.
   */
  @Override
  public boolean isOpen() {
    return driver.isOpen();
  }

  /**
   * Delivers what has been sent, disconnects, and frees the channel's regions. Calls that wait in
   * other threads throw; if that cuts a message or write short, the peer gets an exception in place
   * of the end. An interrupt does not cut the close short, and stays set. Closing twice is
   * harmless.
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
