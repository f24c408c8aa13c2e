/* The functions of libibverbs and librdmacm. Each passes its arguments to Java, and gives the result
 * C's form. The list of them, verbs.h, is written from Verb.java and FixedVerb.java. */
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
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
  inside++;
  int failure = java ? 0 : join_jvm();
  long result = failure ? -failure : java(ARGUMENTS, verb);
  inside--;
  pthread_setcancelstate(state, NULL);
  return result;
}

/* Java never blocks for an event, and names a descriptor instead. So O_NONBLOCK, signals and
 * cancellation work as on the real library's read, which also outlasts its channel. */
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

/* Putting cancellation off costs as much as the call itself. So the data path does without until the
 * process first cancels a thread, and that waits for the thread to leave such a call. */
static inline long call_quickly(PARAMETERS, long verb) {
  unguarded++;
  if (cancels || !java) {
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
  /* A thread's variables lie at the same distance from its handle as ours do. */
  volatile int *theirs = (int *)((char *)thread + ((char *)&unguarded - (char *)pthread_self()));
  cancels = 1;
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
  if (has_jvm() && !pthread_equal(thread, pthread_self())) {
    if (!fenced && syscall(SYS_membarrier, MEMBARRIER_CMD_GLOBAL, 0, 0) != 0) usleep(1000);
    fenced = 1;
    while (*theirs) sched_yield();
  }
  return NEXT(pthread_cancel)(thread);
}

/* Java reports a failure as minus its error number. These are the ways in which C does. */
#define FAILED(result) ((result) < 0 && (result) > AWAIT && (errno = (int)-(result)))
#define POINTER(result) (FAILED(result) ? 0 : (result))
#define STATUS(result) (FAILED(result) ? -(result) : (result))
#define MINUS_ONE(result) (FAILED(result) ? -1 : (result))
#define NEGATIVE(result) (result)
#define POST(result) (FAILED(result) ? (java ? 0 : (*(long *)c = b)), -(result) : (result))

#define IN_JAVA(number, name, visibility, convention)                                              \
  visibility long name(PARAMETERS) {                                                               \
    long result = (number <= LAST_DATA_VERB ? call_quickly : call)(ARGUMENTS, number);             \
    return convention(result);                                                                     \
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

static int is_named(const char *file, const char *stem) {
  const char *slash = strrchr(file, '/');
  return strncmp(slash ? slash + 1 : file, stem, strlen(stem)) == 0;
}

static __attribute__((noinline)) const char *redirected(const char *file) {
  Dl_info self;
  int ours = file && (is_named(file, "libibverbs.so") || is_named(file, "librdmacm.so"));
  return ours && !has_foreign_jvm() && dladdr(functions, &self) ? self.dli_fname : file;
}

/* This must be a tail call: the loader takes its search path from the return address. */
EXPORTED void *dlopen(const char *file, int mode) { return NEXT(dlopen)(redirected(file), mode); }

/* A software device has acknowledgements and bytes to send that a NIC would have sent by now. */
static __attribute__((destructor)) void finish(void) {
  if (has_jvm() && !inside) enter(0, 0, 0, 0, 0, 0, EXIT);
}
