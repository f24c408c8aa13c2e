package io.verbs4j.c.launch;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import io.verbs4j.linux.Linux;
import java.io.IOException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermission;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Finds a folder for the library that only this user can write to. */
final class Cache {
  private Cache() {}

  /** The user's cache, or for one who has no home, as in many containers, a temporary folder. */
  static Path folder() throws IOException {
    Path cache = usual();
    if (cache != null
        && fitsInPreload(cache)
        && (cache.toFile().isDirectory() || cache.toFile().mkdirs())
        && Files.isWritable(cache)) {
      return cache;
    }
    int user = Linux.userId();
    Path temporary =
        Path.of(System.getProperty("java.io.tmpdir"), "verbs4j-" + user).toAbsolutePath();
    Set<PosixFilePermission> ownerOnly = PosixFilePermissions.fromString("rwx------");
    try {
      Files.createDirectory(temporary, PosixFilePermissions.asFileAttribute(ownerOnly));
    } catch (FileAlreadyExistsException _) {
      // It is checked all the same.
    }
    // Whoever can write there can run code as this user.
    if (!Files.getAttribute(temporary, "unix:uid", NOFOLLOW_LINKS).equals(user)
        || !Files.getPosixFilePermissions(temporary, NOFOLLOW_LINKS).equals(ownerOnly)) {
      throw new IOException(
          temporary + " is not this user's alone; remove it, or set XDG_CACHE_HOME");
    }
    return temporary;
  }

  static boolean fitsInPreload(Path folder) {
    return !folder.toString().contains(" ") && !folder.toString().contains(":");
  }

  private static @Nullable Path usual() {
    String cache = Objects.requireNonNullElse(System.getenv("XDG_CACHE_HOME"), "");
    String home = Objects.requireNonNullElse(System.getenv("HOME"), "");
    return cache.startsWith("/")
        ? Path.of(cache, "verbs4j")
        : home.startsWith("/") ? Path.of(home, ".cache", "verbs4j") : null;
  }
}
