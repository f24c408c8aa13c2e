package io.verbs4j.linux;

import static io.verbs4j.linux.Checks.assertErrno;
import static io.verbs4j.linux.Checks.isCloseOnExec;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.extension.ExtendWith;

@EnabledOnOs(OS.LINUX)
@ExtendWith(LeakCheck.class)
class MemoryFileTest {
  private static final int F_DUPFD = 0;
  private static final int F_ADD_SEALS = 1033;
  private static final int F_SEAL_WRITE = 8;

  @Test
  void sizeAndSealsAreFinal() throws IOException {
    try (MemoryFile file = MemoryFile.createSealed("test", 8192)) {
      int fd = file.descriptor();

      assertThat(Files.size(Path.of("/proc/self/fd/" + fd))).isEqualTo(8192).isEqualTo(file.size());
      assertThat(isCloseOnExec(fd)).isTrue();
      assertErrno(Errno.EPERM, () -> SystemCall.FTRUNCATE.call(fd, 4096));
      assertErrno(Errno.EPERM, () -> SystemCall.FTRUNCATE.call(fd, 16384));
      assertErrno(Errno.EPERM, () -> SystemCall.FCNTL.call(fd, F_ADD_SEALS, F_SEAL_WRITE));
    }
  }

  @Test
  void adoptsASealedFileOfAnySize() throws IOException {
    try (MemoryFile file = MemoryFile.createSealed("test", 5L << 30);
        MemoryFile copy =
            MemoryFile.adopt((int) SystemCall.FCNTL.call(file.descriptor(), F_DUPFD, 0))) {
      assertThat(copy.size()).isEqualTo(5L << 30);
      assertThat(isCloseOnExec(copy.descriptor())).isTrue();
    }
  }

  @Test
  void refusesAndClosesWhatCouldShrink() throws IOException {
    try (Arena arena = Arena.ofConfined()) {
      int unsealed = (int) SystemCall.MEMFD_CREATE.call(arena.allocateFrom("test").address(), 0);
      assertErrno(Errno.EPERM, () -> MemoryFile.adopt(unsealed));
    }
    assertErrno(Errno.EINVAL, () -> MemoryFile.adopt(new EventCounter().descriptor));
    assertErrno(Errno.EBADF, () -> MemoryFile.adopt(-1));
  }

  @Test
  void refusesHugePagesThoughTheyAreSealed() throws IOException {
    int hugeAndSealable = 4 | 2;
    int addSeals = 1033;
    int againstShrinking = 2;
    try (Arena arena = Arena.ofConfined()) {
      long name = arena.allocateFrom("test").address();
      long huge = SystemCall.MEMFD_CREATE.attempt(name, hugeAndSealable);
      assumeTrue(huge >= 0, "this kernel has no huge pages");
      SystemCall.FCNTL.call(huge, addSeals, againstShrinking);

      assertErrno(Errno.EPERM, () -> MemoryFile.adopt((int) huge));
    }
  }

  @Test
  void failedCreationLeavesNothingOpen() {
    assertErrno(Errno.EINVAL, () -> MemoryFile.createSealed("test", -1));
  }

  @Test
  void secondCloseSparesAReusedDescriptor() throws IOException {
    MemoryFile first = MemoryFile.createSealed("first", 4096);
    first.close();
    try (MemoryFile second = MemoryFile.createSealed("second", 4096)) {
      first.close();

      assertThat(isCloseOnExec(second.descriptor())).isTrue();
      assertThatIllegalStateException().isThrownBy(first::descriptor);
    }
  }
}
