/* What the parts of the preloaded library share. It needs only the C library's headers. */
#pragma once
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPORTED __attribute__((visibility("default")))
#define PER_THREAD __thread __attribute__((tls_model("initial-exec")))

/* The real function that one of ours replaces. */
#define NEXT(name)                                                                                 \
  ({                                                                                               \
    static void *found;                                                                            \
    if (!__atomic_load_n(&found, __ATOMIC_RELAXED))                                                \
      __atomic_store_n(&found, dlsym(RTLD_NEXT, #name), __ATOMIC_RELAXED);                         \
    (__typeof__(&name))found;                                                                      \
  })

/* Every verb takes at most six integers or pointers, which travel in whole registers. */
#define PARAMETERS long a, long b, long c, long d, long e, long f
#define ARGUMENTS a, b, c, d, e, f

typedef long (*entry_point)(PARAMETERS, long verb);

/* The way into Java, once this thread has joined the JVM. A forked child has none. */
extern PER_THREAD entry_point java;

/* Above 0 while this thread runs the JVM's code. */
extern PER_THREAD int inside;

/* Each verb's function, by its number. */
extern void *const functions[];

/* Starts the JVM if need be, and has this thread join it. Returns 0 or an error number. */
int join_jvm(void);

/* Whether this process runs our JVM, and whether it runs somebody else's. */
int has_jvm(void);
int has_foreign_jvm(void);

/* Shares the signals that the JVM needs between it and the program. */
void share_signals(void *jvm_handler);
