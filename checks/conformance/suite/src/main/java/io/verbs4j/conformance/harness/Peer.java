package io.verbs4j.conformance.harness;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.URI;
import java.security.MessageDigest;

/**
 * The JVM of a far end. With no argument it serves its standard streams and ends with them. With
 * {@code HOST:PORT} it listens there, and serves one suite after another.
 */
public final class Peer {
  private static final int GREETING_MILLIS = 30_000;

  private Peer() {}

  public static void main(String[] args) throws IOException {
    if (args.length == 0) {
      System.setOut(System.err);
      serve(new Frames(System.in, new FileOutputStream(FileDescriptor.out)));
      Runtime.getRuntime().halt(0);
    }
    byte[] secret = secret();
    try (ServerSocket server = new ServerSocket()) {
      server.setReuseAddress(true);
      server.bind(address(args[0]));
      System.out.println("listening on port " + server.getLocalPort());
      while (true) {
        serveIfTrusted(server.accept(), secret);
      }
    }
  }

  /** A connected client can run any code, so a control port always needs a secret. */
  static byte[] secret() {
    return greeting(System.getProperty("conformance.secret", ""));
  }

  static byte[] greeting(String secret) {
    if (secret.isEmpty()) {
      throw new IllegalStateException("a control port needs -Dconformance.secret at both ends");
    }
    return (secret + "\n").getBytes(UTF_8);
  }

  static InetSocketAddress address(String hostAndPort) {
    URI uri = URI.create("tcp://" + hostAndPort);
    if (uri.getPort() < 0) {
      throw new IllegalArgumentException("expected HOST:PORT, not " + hostAndPort);
    }
    return new InetSocketAddress(uri.getHost(), uri.getPort());
  }

  private static void serveIfTrusted(Socket socket, byte[] secret) {
    try (socket) {
      socket.setTcpNoDelay(true);
      socket.setSoTimeout(GREETING_MILLIS);
      if (!MessageDigest.isEqual(secret, socket.getInputStream().readNBytes(secret.length))) {
        throw new IOException("wrong secret");
      }
      socket.setSoTimeout(0);
      serve(new Frames(socket.getInputStream(), socket.getOutputStream()));
    } catch (IOException e) {
      System.err.println("dropped " + socket.getRemoteSocketAddress() + ": " + e.getMessage());
    } finally {
      Side.closeAll();
    }
  }

  private static void serve(Frames frames) {
    frames.readAll((number, job) -> Host.THREADS.execute(() -> answer(frames, number, job)));
  }

  private static void answer(Frames frames, long number, byte[] job) {
    try {
      frames.write(number, Job.execute(job));
    } catch (IOException e) {
      System.err.println("the suite has gone: " + e.getMessage());
    }
  }
}
