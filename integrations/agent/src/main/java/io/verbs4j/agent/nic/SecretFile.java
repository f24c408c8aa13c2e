package io.verbs4j.agent.nic;

import io.verbs4j.channel.SharedSecret;
import io.verbs4j.support.Text;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.HexFormat;
import org.jspecify.annotations.Nullable;

/**
 * The secret by which agents on two hosts know each other. Unless a file is named, it is one in the
 * user's home, which is created on first use: hosts that share the home then need no set-up.
 */
final class SecretFile {
  private final Path file;
  private final boolean named;
  private @Nullable SharedSecret secret;

  SecretFile(@Nullable Path given) {
    named = given != null;
    file =
        given != null
            ? given
            : Path.of(System.getProperty("user.home"), ".verbs4j", "agent-secret");
  }

  synchronized SharedSecret read() throws IOException {
    if (secret == null) {
      if (!named && !Files.exists(file)) {
        make();
      }
      String text = Files.readString(file, StandardCharsets.ISO_8859_1).strip();
      if (text.isEmpty()) {
        throw new IOException("the secret in " + this + " is empty");
      }
      secret = SharedSecret.of(text);
    }
    return secret;
  }

  @Override
  public String toString() {
    return Text.quoted(file.toString());
  }

  /**
   * Creates the file through a hard link, so that it appears complete, and is not replaced if
   * another process was first.
   */
  private void make() throws IOException {
    Path made =
        Files.createTempFile(
            Files.createDirectories(file.getParent()),
            "",
            "",
            PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------")));
    try {
      Files.writeString(made, HexFormat.of().formatHex(SharedSecret.challenge()) + "\n");
      Files.createLink(file, made);
    } catch (FileAlreadyExistsException _) {
      // Another process was first, and both read its secret.
    } finally {
      Files.delete(made);
    }
  }
}
