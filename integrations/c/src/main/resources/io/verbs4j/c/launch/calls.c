/* The functions of libibverbs and librdmacm. Each passes its arguments to Java, and gives the result
 * C's form. The list of them, verbs.h, is written from Verb.java and FixedVerbs.java. */
#include "preload.h"

#include <linux/membarrier.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "verbs.h"

static volatile int cancels;
static PER_THREAD volatile int unguarded;

/* Cancellation cannot unwind Java's frames, so it is put off. */
static long enter(PARAMETERS, long verb) {
  int state;
  /* A signal handler has interrupted a call, and the JVM cannot be entered twice. */
  if (inside) return -EDEADLK;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
  inside++;
  int failure = java ? 0 : join_jvm();
  long result = failure ? -failure : java(ARGUMENTS, verb);
  inside--;
  pthread_setcancelstate(state, NULL);
  return result;
}

/* Java never blocks for an event, and names a descriptor instead. So O_NONBLOCK, signals and
 * cancellation work as they do in the real library. There too, a thread that waits on a channel
 * keeps waiting if another destroys the channel. */
static long call(PARAMETERS, long verb) {
  long result = enter(ARGUMENTS, verb);
  while (result <= AWAIT) {
    char byte;
    ssize_t got = recv((int)(AWAIT - result), &byte, 1, MSG_PEEK);
    if (got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR)) got = pause();
    if (got < 0) return -errno;
    result = enter(ARGUMENTS, verb | AGAIN);
  }
  return result;
}

/* Putting cancellation off costs as much as the call itself. So the data path skips that until the
 * process first cancels a thread; pthread_cancel then waits for its target to leave such a call. */
static inline long call_quickly(PARAMETERS, long verb) {
  unguarded++;
  if (cancels || !java || inside) {
    unguarded--;
    return call(ARGUMENTS, verb);
  }
  inside++;
  long result = java(ARGUMENTS, verb);
  inside--;
  unguarded--;
  return result;
}

EXPORTED int pthread_cancel(pthread_t thread) {
  static int fenced;
  /* The target's thread-local variables lie at the same distance from its handle as ours do. */
  volatile int *theirs = (int *)((char *)thread + ((char *)&unguarded - (char *)pthread_self()));
  cancels = 1;
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
  if (has_jvm() && !pthread_equal(thread, pthread_self())) {
    /* One process-wide barrier makes every thread see `cancels`. Read the target's count only after it. */
    if (!__atomic_load_n(&fenced, __ATOMIC_ACQUIRE) && syscall(SYS_membarrier, MEMBARRIER_CMD_GLOBAL, 0, 0) != 0)
      usleep(1000);
    __atomic_store_n(&fenced, 1, __ATOMIC_RELEASE);
    while (*theirs) sched_yield();
  }
  return NEXT(pthread_cancel)(thread);
}

/* Java reports a failure as minus its error number. These convert it to each of C's conventions. */
static inline int failed(long result) { return result < 0 && result > AWAIT && (errno = (int)-result); }
static inline long POINTER(long result) { return failed(result) ? 0 : result; }
static inline long STATUS(long result) { return failed(result) ? -result : result; }
static inline long MINUS_ONE(long result) { return failed(result) ? -1 : result; }
static inline long NEGATIVE(long result) { return result; }
/* The request that was refused is the first, unless Java names another. */
#define POST(post)                                                                                 \
  ({                                                                                               \
    long *named = (long *)c, refused = b;                                                          \
    c = (long)&refused;                                                                            \
    long status = STATUS(post);                                                                    \
    if (status && named) *named = refused;                                                         \
    status;                                                                                        \
  })

#define IN_JAVA(number, name, visibility, convention)                                              \
  visibility long name(PARAMETERS) {                                                               \
    return convention((number <= LAST_DATA_VERB ? call_quickly : call)(ARGUMENTS, number));        \
  }
JAVA_VERBS(IN_JAVA)

#define ADDRESS(number, name, visibility, convention) (void *)name##_here,
#define ALIAS(number, name, visibility, convention)                                                \
  static long name##_here(PARAMETERS) __attribute__((alias(#name)));
JAVA_VERBS(ALIAS)
void *const functions[] = {JAVA_VERBS(ADDRESS)};

#define FIXED(name, convention, result)                                                            \
  EXPORTED long name(void) { return convention((long)(result)); }
FIXED_VERBS(FIXED)

/* Helpers that only turn numbers into text, or into other numbers, stay the real library's. */
#define FORWARDED(name, library, absent)                                                           \
  EXPORTED long name(PARAMETERS) {                                                                 \
    void *real = NEXT(dlopen)(library, RTLD_LAZY);                                                 \
    long (*helper)(PARAMETERS) = real ? dlsym(real, #name) : NULL;                                 \
    return helper ? helper(ARGUMENTS) : (long)(absent);                                            \
  }
FORWARDED_VERBS(FORWARDED)

/* A software device has acknowledgements and bytes to send that a NIC would have sent by now. */
static __attribute__((destructor)) void finish(void) {
  if (has_jvm()) enter(0, 0, 0, 0, 0, 0, EXIT);
}
