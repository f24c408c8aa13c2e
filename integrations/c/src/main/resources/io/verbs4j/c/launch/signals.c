/* Keeps the JVM out of the program's signals. The JVM needs the faults of its own code, and must not
 * die of a SIGPIPE. All else goes where the program has said, before or after the JVM's start. */
#include "preload.h"

#include <unistd.h>

/* The JVM wants about 100 KiB below its deepest frame. */
#define SMALLEST_STACK (512 << 10)

static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL};
#define FAULTS (sizeof faults / sizeof *faults)

static int (*jvm_handles)(int, siginfo_t *, void *, int abort_if_not);
static pid_t owner;
static sigset_t shared;
static struct sigaction wanted[NSIG];

static void on_signal(int number, siginfo_t *info, void *context) {
  static const struct sigaction by_default;
  struct sigaction action = wanted[number];
  int is_fault = number != SIGPIPE && info->si_code > 0;
  if (is_fault ? jvm_handles(number, info, context, 0) : number == SIGPIPE && inside) return;
  if (action.sa_flags & SA_RESETHAND) wanted[number] = by_default;
  if (action.sa_handler == SIG_DFL || (action.sa_handler == SIG_IGN && is_fault)) {
    NEXT(sigaction)(number, &by_default, NULL);
    raise(number);
  } else if (action.sa_handler != SIG_IGN) {
    action.sa_sigaction(number, info, context);
  }
}

static int stand_in_for(int number, const struct sigaction *action) {
  struct sigaction ours = wanted[number] = *action;
  if (number != SIGPIPE || action->sa_handler != SIG_IGN) {
    ours.sa_sigaction = on_signal;
    ours.sa_flags = (action->sa_flags & ~SA_RESETHAND) | SA_SIGINFO;
  }
  return NEXT(sigaction)(number, &ours, NULL);
}

static void share(int number) {
  struct sigaction action;
  NEXT(sigaction)(number, NULL, &action);
  stand_in_for(number, &action);
  sigaddset(&shared, number);
}

void share_signals(void *jvm_handler) {
  owner = getpid();
  jvm_handles = jvm_handler;
  for (size_t i = 0; i < FAULTS; i++) share(faults[i]);
  share(SIGPIPE);
}

EXPORTED int sigaction(int number, const struct sigaction *action, struct sigaction *old) {
  /* Report success to the JVM without installing its handlers, except for its two real-time signals. */
  if (inside && !java && number < SIGRTMIN) {
    if (old) memset(old, 0, sizeof *old);
    return 0;
  }
  if (sigismember(&shared, number) != 1) return NEXT(sigaction)(number, action, old);
  struct sigaction before = wanted[number];
  /* A child has no JVM to share with, and after vfork it would change the parent's table. */
  if (getpid() != owner) {
    int result = NEXT(sigaction)(number, action, old);
    if (result == 0 && old && old->sa_sigaction == on_signal) *old = before;
    return result;
  }
  int result = action ? stand_in_for(number, action) : 0;
  if (old) *old = before;
  return result;
}

static sighandler_t set_handler(int number, sighandler_t handler, int flags) {
  struct sigaction action = {.sa_handler = handler, .sa_flags = flags}, old;
  return sigaction(number, &action, &old) == 0 ? old.sa_handler : SIG_ERR;
}

EXPORTED sighandler_t signal(int number, sighandler_t handler) {
  return sigismember(&shared, number) == 1 ? set_handler(number, handler, SA_RESTART)
                                           : NEXT(signal)(number, handler);
}

/* What signal() stands for in strict ISO C. */
EXPORTED sighandler_t __sysv_signal(int number, sighandler_t handler) {
  return set_handler(number, handler, SA_RESETHAND | SA_NODEFER);
}

/* Never block faults on a thread that runs Java: a blocked fault ends the process, and the JVM
 * faults routinely. */
static const sigset_t *less_faults(int how, const sigset_t *set, sigset_t *copy) {
  if (!java || !set || how == SIG_UNBLOCK) return set;
  *copy = *set;
  for (size_t i = 0; i < FAULTS; i++) sigdelset(copy, faults[i]);
  return copy;
}

EXPORTED int pthread_sigmask(int how, const sigset_t *set, sigset_t *old) {
  sigset_t copy;
  return NEXT(pthread_sigmask)(how, less_faults(how, set, &copy), old);
}

EXPORTED int sigprocmask(int how, const sigset_t *set, sigset_t *old) {
  sigset_t copy;
  return NEXT(sigprocmask)(how, less_faults(how, set, &copy), old);
}

/* The JVM's threads take none of the program's signals, and the program's can all call verbs. */
EXPORTED int pthread_create(pthread_t *thread, const pthread_attr_t *given, void *(*run)(void *), void *argument) {
  pthread_attr_t roomier;
  void *lowest;
  size_t size;
  /* With no stack of its own, an attribute's stack ends at address 0. */
  if (given && pthread_attr_getstack(given, &lowest, &size) == 0 && size > 0 && size < SMALLEST_STACK &&
      (size_t)lowest + size == 0) {
    roomier = *given;
    pthread_attr_setstacksize(&roomier, SMALLEST_STACK);
    given = &roomier;
  }
  if (!inside) return NEXT(pthread_create)(thread, given, run, argument);
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before);
  int result = NEXT(pthread_create)(thread, given, run, argument);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  return result;
}
