package io.verbs4j.spark;

import io.netty.buffer.Unpooled;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.Iterator;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.spark.network.buffer.ManagedBuffer;

/**
 * A fetched block, in the registered memory that it was read into, or in a copy if that memory was
 * scarce.
 */
final class FetchedBlock extends ManagedBuffer {
  private final List<ChunkPool.Part> parts;
  private final long size;
  private final AtomicInteger references = new AtomicInteger(1);

  FetchedBlock(List<ChunkPool.Part> parts) {
    this.parts = parts;
    size = parts.stream().mapToLong(ChunkPool.Part::length).sum();
  }

  @Override
  public long size() {
    return size;
  }

  @Override
  public InputStream createInputStream() {
    return new Input();
  }

  @Override
  public ByteBuffer nioByteBuffer() throws IOException {
    return ByteBuffer.wrap(new Input().readAllBytes());
  }

  @Override
  public Object convertToNetty() throws IOException {
    return Unpooled.wrappedBuffer(nioByteBuffer());
  }

  @Override
  public Object convertToNettyForSsl() throws IOException {
    return convertToNetty();
  }

  @Override
  public ManagedBuffer retain() {
    references.incrementAndGet();
    return this;
  }

  @Override
  public ManagedBuffer release() {
    if (references.decrementAndGet() == 0) {
      parts.forEach(ChunkPool.Part::release);
    }
    return this;
  }

  private final class Input extends InputStream {
    private final Iterator<ChunkPool.Part> rest = parts.iterator();
    private ByteBuffer current = ByteBuffer.allocate(0);

    @Override
    public int read() throws IOException {
      return hasMore() ? Byte.toUnsignedInt(current.get()) : -1;
    }

    @Override
    public int read(byte[] into, int offset, int length) throws IOException {
      Objects.checkFromIndexSize(offset, length, into.length);
      if (!hasMore()) {
        return length == 0 ? 0 : -1;
      }
      int count = Math.min(length, current.remaining());
      current.get(into, offset, count);
      return count;
    }

    @Override
    public int available() {
      return current.remaining();
    }

    private boolean hasMore() throws IOException {
      if (!current.hasRemaining() && !rest.hasNext()) {
        return false;
      }
      if (references.get() <= 0) {
        throw new IOException("the block has been released");
      }
      if (!current.hasRemaining()) {
        current = rest.next().bytes();
      }
      return true;
    }
  }
}
