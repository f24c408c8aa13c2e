package io.verbs4j.netty;

import io.netty.buffer.ByteBuf;
import io.netty.channel.FileRegion;
import io.verbs4j.RdmaException;
import io.verbs4j.link.Cursor;
import io.verbs4j.link.Link;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.WritableByteChannel;

/** Moves bytes between Netty's messages and a link, as far as that goes without waiting. */
final class Copier {
  /** Bounds the views that are made of a composite buffer at a time. */
  private static final int COMPOSITE_STEP = 64 << 10;

  private final Link link;
  private final Cursor cursor = new Cursor();
  private final WritableByteChannel sink =
      new WritableByteChannel() {
        @Override
        public int write(ByteBuffer source) {
          int taken = offer(source);
          source.position(source.position() + taken);
          return taken;
        }

        @Override
        public boolean isOpen() {
          return true;
        }

        @Override
        public void close() {}
      };
  private boolean full;

  Copier(Link link) {
    this.link = link;
  }

  /** Whether the last write stopped for lack of room. */
  boolean isFull() {
    return full;
  }

  /** Appends to the buffer; returns how much that was, or -1 at the end of the stream. */
  int read(ByteBuf target) throws RdmaException {
    int room = target.writableBytes();
    try {
      if (target.nioBufferCount() != 1) {
        byte[] bytes = new byte[room];
        int length = link.reader().read(cursor.over(bytes, 0, room));
        target.writeBytes(bytes, 0, Math.max(0, length));
        return length;
      }
      ByteBuffer view = target.internalNioBuffer(target.writerIndex(), room);
      int length = link.reader().read(cursor.over(view, view.position(), room));
      target.writerIndex(target.writerIndex() + Math.max(0, length));
      return length;
    } finally {
      cursor.clear();
    }
  }

  /** Writes as much of the buffer as the link has room for, and returns the number of bytes. */
  int write(ByteBuf source) {
    full = false;
    int start = source.readerIndex();
    int length = source.readableBytes();
    int taken = 0;
    if (length > 0 && source.nioBufferCount() == 1) {
      taken = offer(source.internalNioBuffer(start, length));
    } else if (length > 0) {
      for (ByteBuffer view : source.nioBuffers(start, Math.min(length, COMPOSITE_STEP))) {
        taken += full ? 0 : offer(view);
      }
    }
    source.readerIndex(start + taken);
    return taken;
  }

  long write(FileRegion source) throws IOException {
    full = false;
    return source.transferred() < source.count()
        ? source.transferTo(sink, source.transferred())
        : 0;
  }

  private int offer(ByteBuffer source) {
    try {
      link.writer().write(cursor.over(source, source.position(), source.remaining()));
      full = cursor.remaining() > 0;
      return source.remaining() - (int) cursor.remaining();
    } finally {
      cursor.clear();
    }
  }
}
