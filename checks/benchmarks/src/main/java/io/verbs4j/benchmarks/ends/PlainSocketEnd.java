package io.verbs4j.benchmarks.ends;

import java.io.EOFException;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.ArrayList;
import java.util.List;

/** {@link Socket} and its streams, as most programs use them. */
public final class PlainSocketEnd extends End {
  private static final boolean FRESH = Setup.flag("FRESH");
  private static final InetSocketAddress SERVER = Setup.address();

  private final byte[] bytes = new byte[Setup.SIZE];
  private final ServerSocket listener;
  private Socket socket;

  private PlainSocketEnd(ServerSocket listener) throws IOException {
    this.listener = listener;
    socket = open();
  }

  /** Serves {@code THREADS} connections. With {@code FRESH}, each round trip has a new one. */
  public static void main(String[] args) throws Exception {
    ServerSocket listener = new ServerSocket();
    if (!Setup.CLIENT) {
      listener.bind(Setup.address());
      Setup.answer(listener.getLocalPort());
    }
    List<End> ends = new ArrayList<>();
    while (ends.size() < Setup.number("THREADS")) {
      ends.add(new PlainSocketEnd(listener));
    }
    Host.serve(ends, "");
  }

  @Override
  void send(int size) throws IOException {
    socket.getOutputStream().write(bytes, 0, size);
    if (FRESH && !Setup.CLIENT) {
      reopen();
    }
  }

  @Override
  void receive(int size) throws IOException {
    if (socket.getInputStream().readNBytes(bytes, 0, size) < size) {
      throw new EOFException();
    }
    if (FRESH && Setup.CLIENT) {
      reopen();
    }
  }

  private void reopen() throws IOException {
    socket.close();
    socket = open();
  }

  private Socket open() throws IOException {
    Socket opened =
        Setup.CLIENT ? new Socket(SERVER.getAddress(), SERVER.getPort()) : listener.accept();
    opened.setTcpNoDelay(true);
    return opened;
  }
}
