package io.verbs4j.shm;

import io.verbs4j.RdmaException;
import io.verbs4j.linux.Errno;
import io.verbs4j.linux.Linux;
import io.verbs4j.support.Text;
import java.util.HashSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The users whose processes a device connects with: its own, and those named in the setting. */
final class Users {
  static final String SETTING = "shm.users";
  private static final String REMEDY =
      "run both as one user, or list the other's id in the property verbs4j."
          + SETTING
          + " at each end";

  private final boolean everybody;
  private final Set<Integer> allowed = new HashSet<>();

  /** The setting is {@code *}, or numeric user ids separated by commas. */
  Users(@Nullable String setting) {
    everybody = setting != null && setting.strip().equals("*");
    allowed.add(Linux.userId());
    if (setting != null && !everybody && !setting.isBlank()) {
      for (String id : setting.split(",", -1)) {
        try {
          allowed.add(Integer.parseUnsignedInt(id.strip()));
        } catch (NumberFormatException e) {
          throw new IllegalArgumentException(
              SETTING + " takes * or numeric user ids, not " + Text.quoted(id), e);
        }
      }
    }
  }

  void check(int user) throws RdmaException {
    if (!everybody && !allowed.contains(user)) {
      throw denied(
          "the peer runs as user " + Integer.toUnsignedString(user) + ", who is not allowed");
    }
  }

  static RdmaException deniedBy(int user) {
    return denied(
        "the peer, which runs as user "
            + Integer.toUnsignedString(user)
            + ", does not allow user "
            + Integer.toUnsignedString(Linux.userId()));
  }

  private static RdmaException denied(String problem) {
    return new RdmaException(RdmaException.Reason.PERMISSION_DENIED, problem, REMEDY, null)
        .initErrno(Errno.EACCES);
  }
}
