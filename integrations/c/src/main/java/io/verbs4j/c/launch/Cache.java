package io.verbs4j.c.launch;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import io.verbs4j.linux.Linux;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Finds a folder for the library that only this user can write to. */
final class Cache {
  private static final int OTHERS_WRITE = 0022;
  private static final int STICKY = 01000;

  private Cache() {}

  /**
   * The user's cache folder or, for a user with no home, as in many containers, a temporary folder.
   */
  static Path folder() throws IOException {
    Path usual = usual();
    Path temporary =
        Path.of(System.getProperty("java.io.tmpdir"), "verbs4j-" + Linux.userId()).toAbsolutePath();
    if (usual != null && isFit(usual)) {
      return usual;
    }
    if (!isFit(temporary)) {
      throw new IOException(
          "neither the cache nor "
              + temporary
              + " is a folder of this user's alone; set XDG_CACHE_HOME");
    }
    return temporary;
  }

  /**
   * Creates the folder if it is missing, and tells whether it is safe: anyone who can write to it,
   * or replace it, can run code as this user.
   */
  private static boolean isFit(Path folder) {
    try {
      if (!fitsInPreload(folder)) {
        return false;
      }
      Files.createDirectories(
          folder,
          PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
      int parentsOwner = (int) Files.getAttribute(folder.resolve(".."), "unix:uid");
      return (int) Files.getAttribute(folder, "unix:uid", NOFOLLOW_LINKS) == Linux.userId()
          && ((int) Files.getAttribute(folder, "unix:mode") & OTHERS_WRITE) == 0
          && (parentsOwner == 0 || parentsOwner == Linux.userId() || isSticky(folder.resolve("..")))
          && Files.isWritable(folder);
    } catch (IOException _) {
      return false;
    }
  }

  private static boolean isSticky(Path folder) throws IOException {
    return ((int) Files.getAttribute(folder, "unix:mode") & STICKY) != 0;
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
