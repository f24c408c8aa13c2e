package io.verbs4j.benchmarks.ends;

import java.io.EOFException;
import java.io.IOException;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.util.ArrayList;
import java.util.List;

/** Blocking TCP, with a direct buffer and no delay. */
public final class SocketEnd extends End {
  private final ByteBuffer buffer = ByteBuffer.allocateDirect(Setup.SIZE);
  private final SocketChannel socket;

  private SocketEnd(SocketChannel socket) throws IOException {
    this.socket = socket.setOption(StandardSocketOptions.TCP_NODELAY, true);
  }

  /** Serves {@code THREADS} connections. */
  public static void main(String[] args) throws Exception {
    ServerSocketChannel listener = ServerSocketChannel.open();
    if (!Setup.CLIENT) {
      Setup.answer(listener.bind(Setup.address()).socket().getLocalPort());
    }
    List<End> ends = new ArrayList<>();
    while (ends.size() < Setup.number("THREADS")) {
      ends.add(
          new SocketEnd(Setup.CLIENT ? SocketChannel.open(Setup.address()) : listener.accept()));
    }
    Host.serve(ends, "");
  }

  @Override
  void send(int size) throws IOException {
    buffer.clear().limit(size);
    while (buffer.hasRemaining()) {
      socket.write(buffer);
    }
  }

  @Override
  void receive(int size) throws IOException {
    buffer.clear().limit(size);
    while (buffer.hasRemaining()) {
      if (socket.read(buffer) < 0) {
        throw new EOFException();
      }
    }
  }
}
