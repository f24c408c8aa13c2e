package io.verbs4j.c.launch;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.verbs4j.ibverbs.abi.Field;
import io.verbs4j.linux.CFunction;
import io.verbs4j.linux.ErrnoException;
import java.io.File;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * Replaces this JVM with a program. The program keeps the command's process id, streams and
 * terminal, so signals and the exit status need no passing on.
 */
public final class Exec {
  private static final int F_SETFD = 2;
  private static final int FD_CLOEXEC = 1;
  private static final int SIG_UNBLOCK = 1;
  private static final int SIGQUIT = 3;
  private static final int SIGNAL_SET_BYTES = 128;

  private Exec() {}

  /**
   * Returns only if the program cannot be started, with the error number.
   *
   * @param command the last arguments of this process
   */
  public static int replaceThisProcess(List<String> command, Map<String, String> variables)
      throws IOException {

    Charset charset = Charset.forName(System.getProperty("sun.jnu.encoding"));
    CFunction setenv = new CFunction("setenv");
    for (Map.Entry<String, String> variable : variables.entrySet()) {
      setenv.check(
          text(variable.getKey().getBytes(charset)),
          text(variable.getValue().getBytes(charset)),
          1);
    }
    long arguments = Arena.global().allocate(JAVA_LONG, command.size() + 1L).address();
    // Take the arguments' bytes from /proc: the JVM's decoding loses those that are invalid in its
    // locale.
    String[] raw = Files.readString(Path.of("/proc/self/cmdline"), ISO_8859_1).split("\0", -1);
    for (int i = 0; i < command.size(); i++) {
      byte[] bytes = raw[Math.max(0, raw.length - 1 - command.size() + i)].getBytes(ISO_8859_1);
      boolean same = new String(bytes, charset).equals(command.get(i));
      Field.POINTER.set(
          arguments + (long) i * Long.BYTES, text(same ? bytes : command.get(i).getBytes(charset)));
    }
    undoTheJvm();
    try {
      new CFunction("execvp").check(Field.POINTER.get(arguments), arguments);
      throw new AssertionError("execvp has succeeded, and returned");
    } catch (ErrnoException e) {
      return e.errno();
    }
  }

  /**
   * Undoes what the JVM has done to the process. Inherited descriptors pass on to the program, and
   * the JVM's own do not.
   */
  private static void undoTheJvm() throws IOException {
    List<Path> own =
        new ArrayList<>(List.of(Path.of(System.getProperty("java.home")).toRealPath()));
    for (Path entry : Preload.ownClassPath()) {
      if (Files.isRegularFile(entry)) {
        own.add(entry.toRealPath());
      }
    }
    CFunction fcntl = new CFunction("fcntl");
    for (File descriptor : Objects.requireNonNull(new File("/proc/self/fd").listFiles())) {
      Path file = descriptor.getCanonicalFile().toPath();
      if (own.stream().anyMatch(file::startsWith)) {
        var _ = fcntl.call(Integer.parseInt(descriptor.getName()), F_SETFD, FD_CLOEXEC);
      }
    }
    // The JVM blocks SIGQUIT in every thread but one.
    long signals = Arena.global().allocate(SIGNAL_SET_BYTES, Long.BYTES).address();
    Field.POINTER.set(signals, 1L << (SIGQUIT - 1));
    new CFunction("sigprocmask").check(SIG_UNBLOCK, signals, 0);
    var _ =
        new File(
                "/tmp/hsperfdata_" + System.getProperty("user.name"),
                Long.toString(ProcessHandle.current().pid()))
            .delete();
  }

  private static long text(byte[] bytes) {
    return Arena.global().allocateFrom(JAVA_BYTE, Arrays.copyOf(bytes, bytes.length + 1)).address();
  }
}
