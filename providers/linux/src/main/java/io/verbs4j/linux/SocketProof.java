package io.verbs4j.linux;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;

/**
 * Shows another process that this one holds a socket, without giving it the socket.
 *
 * <p>The proof is an epoll instance that watches the socket. Only a holder can add a socket to one
 * or change the number that goes with it, nobody can get the socket back out, and the kernel lists
 * both in {@code /proc/self/fdinfo}. That needs no process id, and so works between containers.
 */
public final class SocketProof {
  private static final int LONGEST_LISTING = 4096;

  private SocketProof() {}

  /**
   * Sends a proof with a message, as {@link UnixSocket#send} does.
   *
   * @param purpose what the proof is for, so that it cannot be passed on for another
   */
  public static boolean send(UnixSocket over, byte[] message, int socket, long purpose)
      throws ErrnoException {
    Epoll proof = new Epoll(false);
    try {
      proof.add(socket, purpose);
      return over.send(message, message.length, proof.descriptor);
    } finally {
      proof.close();
    }
  }

  /** Whether the last message came with a proof for this socket and purpose, from its owner. */
  public static boolean cameOver(UnixSocket over, TcpSocketId socket, long purpose)
      throws IOException {
    int proof = over.takeDescriptor();
    try {
      if (proof < 0
          || over.peerUserId() != socket.userId()
          || !Files.readSymbolicLink(link(proof)).toString().equals("anon_inode:[eventpoll]")) {
        return false;
      }
      long fileSystem = (long) Files.getAttribute(link(over.descriptor()), "unix:dev");
      String entry = "data:%xpos:0ino:%xsdev:%x\n".formatted(purpose, socket.inode(), fileSystem);
      try (InputStream listing = new FileInputStream("/proc/self/fdinfo/" + proof)) {
        return new String(listing.readNBytes(LONGEST_LISTING), US_ASCII)
            .replace(" ", "")
            .contains(entry);
      }
    } finally {
      Descriptors.close(proof);
    }
  }

  private static Path link(int fd) {
    return Path.of("/proc/self/fd/" + fd);
  }
}
