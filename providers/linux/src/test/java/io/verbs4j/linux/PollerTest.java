package io.verbs4j.linux;

import static io.verbs4j.linux.Checks.assertAllocatesNothing;
import static io.verbs4j.linux.Checks.assertErrno;
import static io.verbs4j.linux.Checks.isCloseOnExec;
import static io.verbs4j.linux.Checks.openDescriptors;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@EnabledOnOs(OS.LINUX)
@ExtendWith(LeakCheck.class)
@ParameterizedClass(name = "precise timeouts: {0}")
@ValueSource(booleans = {true, false})
class PollerTest {
  private static final long FOR_EVER = -1;

  @Parameter boolean preciseTimeouts;

  private final List<EventCounter> sources = new ArrayList<>();
  private final AtomicInteger runs = new AtomicInteger();
  private Poller poller;

  @BeforeEach
  void open() throws IOException {
    poller = new Poller(preciseTimeouts);
  }

  @AfterEach
  void close() {
    poller.close();
    sources.forEach(EventCounter::close);
  }

  @Test
  void runsAHandlerForAsLongAsItsDescriptorIsReadable() throws IOException {
    EventCounter source = readable();
    poller.register(source.descriptor, runs::incrementAndGet);
    poller.await(FOR_EVER);
    poller.await(0);
    source.clear();
    poller.await(0);

    assertThat(runs).hasValue(2);
  }

  @Test
  void skipsADescriptorWhileItsWatchingIsPaused() throws IOException {
    Poller.Registration registration =
        poller.register(readable().descriptor, runs::incrementAndGet);
    registration.setWatched(false);
    poller.await(0);
    assertThat(runs).hasValue(0);

    registration.setWatched(true);
    poller.await(FOR_EVER);
    assertThat(runs).hasValue(1);
  }

  @Test
  void servesMoreDescriptorsThanOnePollHolds() throws IOException {
    for (int i = 0; i < 200; i++) {
      EventCounter source = readable();
      poller.register(
          source.descriptor,
          () -> {
            source.clear();
            runs.incrementAndGet();
          });
    }
    for (int i = 0; i < 10; i++) {
      poller.await(0);
    }

    assertThat(runs).hasValue(200);
  }

  @Test
  void neverTimesOutEarly() throws IOException {
    poller.await(1);
    for (long timeout : new long[] {300_000, 1_500_000, 20_000_000}) {
      long start = System.nanoTime();
      poller.await(timeout);
      assertThat(System.nanoTime() - start).isGreaterThanOrEqualTo(timeout);
    }
  }

  @Test
  void signalsNeitherEndNorExtendAPoll() throws Exception {
    boolean x86 = Architecture.current() == Architecture.X86_64;
    long gettid = x86 ? 186 : 178;
    long tgkill = x86 ? 234 : 131;
    long sigpipe = 13; // The JVM catches and ignores it.
    long process = ProcessHandle.current().pid();
    MemorySegment errno = Arena.ofAuto().allocate(Libc.ERRNO_SIZE, Long.BYTES);
    long thread = Libc.syscall(errno, gettid, 0, 0, 0, 0, 0, 0);
    AtomicBoolean stop = new AtomicBoolean();
    Future<Boolean> stoppedInTime =
        Checks.inBackground(() -> {
          for (int i = 0; i < 10_000 && !stop.get(); i++) {
            assertThat(Libc.syscall(errno, tgkill, process, thread, sigpipe, 0, 0, 0)).isZero();
            Thread.sleep(1);
          }
          return stop.get();
        });

    long start = System.nanoTime();
    try {
      poller.await(MILLISECONDS.toNanos(100));
    } finally {
      stop.set(true);
    }

    assertThat(System.nanoTime() - start).isGreaterThanOrEqualTo(MILLISECONDS.toNanos(100));
    assertThat(stoppedInTime.get()).isTrue();
  }

  @ParameterizedTest
  @ValueSource(longs = {FOR_EVER, Long.MAX_VALUE})
  void wakeupsEndOnePoll(long timeout) throws Exception {
    poller.wakeup();
    poller.wakeup();
    poller.await(timeout);

    Future<?> poll = sleepingPoll(timeout);
    poller.wakeup();
    poll.get(10, SECONDS);
  }

  @Test
  void aSleepingPollSeesANewRegistration() throws Exception {
    Future<?> poll = sleepingPoll(FOR_EVER);
    poller.register(readable().descriptor, runs::incrementAndGet);
    poll.get(10, SECONDS);

    assertThat(runs).hasValue(1);
  }

  @Test
  void closeEndsASleepingPollAndLaterCallsAreSafe() throws Exception {
    Poller.Registration registration = poller.register(idle().descriptor, () -> {});
    Future<?> poll = sleepingPoll(FOR_EVER);
    poller.close();
    poll.get(10, SECONDS);

    // These take over the poller's descriptor numbers.
    List<EventCounter> heirs = List.of(idle(), idle());
    poller.wakeup();
    poller.await(FOR_EVER);
    poller.close();
    registration.cancel();
    for (EventCounter heir : heirs) {
      assertThat(Checks.field(Path.of("/proc/self/fdinfo/" + heir.descriptor), "eventfd-count:"))
          .isEqualTo("0");
      assertThatIllegalStateException()
          .isThrownBy(() -> poller.register(heir.descriptor, () -> {}));
    }
  }

  @Test
  void aStaleEventSkipsANewerRegistrationOfTheSameNumber() throws IOException {
    List<EventCounter> both = List.of(readable(), readable());
    List<Poller.Registration> old = new ArrayList<>();
    AtomicInteger newerRuns = new AtomicInteger();
    Runnable replaceBoth =
        () -> {
          runs.incrementAndGet();
          old.forEach(Poller.Registration::cancel);
          both.forEach(source -> registerUnchecked(source, newerRuns::incrementAndGet));
        };
    both.forEach(source -> old.add(registerUnchecked(source, replaceBoth)));

    poller.await(FOR_EVER);
    assertThat(runs).hasValue(1);
    assertThat(newerRuns).hasValue(0);

    old.forEach(Poller.Registration::cancel);
    poller.await(0);
    assertThat(newerRuns).hasValue(2);
  }

  @Test
  void handlersRunUnderNoLockAndMayClose() throws IOException {
    Runnable closeFromAnotherThread =
        () -> {
          runs.incrementAndGet();
          assertThat(
                  Checks.inBackground(() -> {
                    poller.close();
                    return true;
                  }))
              .succeedsWithin(10, SECONDS);
        };
    poller.register(readable().descriptor, closeFromAnotherThread);
    poller.register(readable().descriptor, closeFromAnotherThread);
    poller.await(FOR_EVER);

    assertThat(runs).hasValue(1);
  }

  @Test
  void survivesAHandlerThatThrows() throws IOException {
    Poller.Registration nested =
        poller.register(
            readable().descriptor,
            () -> {
              assertThatIllegalStateException().isThrownBy(() -> poller.await(0));
              throw new ArithmeticException();
            });
    assertThatThrownBy(() -> poller.await(0)).isInstanceOf(ArithmeticException.class);
    nested.cancel();
    poller.register(readable().descriptor, runs::incrementAndGet);
    poller.await(0);

    assertThat(runs).hasValue(1);
  }

  @Test
  void refusesABadOrAlreadyWatchedDescriptor() throws IOException {
    int fd = idle().descriptor;
    poller.register(fd, () -> {});

    assertErrno(Errno.EEXIST, () -> poller.register(fd, () -> {}));
    assertErrno(Errno.EBADF, () -> poller.register(-1, () -> {}));
  }

  @Test
  void itsDescriptorsCloseOnExec() throws IOException {
    List<String> before = openDescriptors();
    try (Poller _ = new Poller()) {
      List<String> added = new ArrayList<>(openDescriptors());
      added.removeAll(before);

      assertThat(added).hasSize(2);
      for (String line : added) {
        assertThat(isCloseOnExec(Integer.parseInt(line.substring(0, line.indexOf(' '))))).isTrue();
      }
    }
  }

  @Test
  void pollAndWakeupAllocateNothing() throws Throwable {
    poller.register(readable().descriptor, runs::incrementAndGet);

    assertAllocatesNothing(() -> {
      poller.wakeup();
      poller.await(1_000_000);
    });
  }

  private EventCounter idle() throws IOException {
    sources.add(new EventCounter());
    return sources.getLast();
  }

  private EventCounter readable() throws IOException {
    EventCounter source = idle();
    source.signal();
    return source;
  }

  private Poller.Registration registerUnchecked(EventCounter source, Runnable handler) {
    try {
      return poller.register(source.descriptor, handler);
    } catch (ErrnoException e) {
      throw new AssertionError(e);
    }
  }

  private Future<?> sleepingPoll(long timeout) throws InterruptedException {
    Future<?> poll =
        Checks.inBackground(() -> {
          poller.await(timeout);
          return true;
        });
    Thread.sleep(50);
    assertThat(poll).isNotDone();
    return poll;
  }
}
