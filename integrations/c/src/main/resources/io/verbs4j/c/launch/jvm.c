/* Starts the JVM on first use, and has threads join and leave it. */
#include "preload.h"

#include <locale.h>

#include "verbs.h"

/* The little that we use of jni.h, which a JRE lacks: a table of functions, known by index. */
typedef void ***jni;
enum { FIND_CLASS = 6, EXCEPTION_DESCRIBE = 16, GET_STATIC_METHOD = 113, CALL_STATIC_LONG = 132 };
enum { DETACH_THREAD = 5, ATTACH_AS_DAEMON = 7 };
#define JNI(table, index, result, ...) ((result(*)(jni, __VA_ARGS__))(*table)[index])
#define JNI_BARE(table, index, result) ((result(*)(jni))(*table)[index])(table)
#define JNI_VERSION 0x00180000
struct option { const char *text; void *extra; };
struct arguments { int version, count; struct option *options; unsigned char lenient; };

PER_THREAD entry_point java;
PER_THREAD int inside;

static pthread_once_t once = PTHREAD_ONCE_INIT;
static pthread_key_t joined;
static entry_point entry;
static jni vm;
static int loaded, forked;

static void complain(const char *problem, const char *detail) {
  dprintf(2, "verbs4j: %s%s\n", problem, detail);
}

static void create(int (*create_vm)(jni *, jni *, struct arguments *), const char *classes) {
  const char *archive = getenv("VERBS4J_ARCHIVE");
  char *class_path, *cache;
  if (asprintf(&class_path, "-Djava.class.path=%s", classes) < 0 ||
      asprintf(&cache, archive && *archive ? "-XX:AOTCache=%s" : "-Xshare:auto", archive) < 0)
    return;
#define OPTION(text) {text, NULL},
  struct option options[] = {OPTION(class_path) OPTION(cache) JVM_OPTIONS(OPTION)};
  struct arguments arguments = {JNI_VERSION, sizeof options / sizeof *options, options, 0};
  jni env;
  if (create_vm(&vm, &env, &arguments) == 0) {
    void *class = JNI(env, FIND_CLASS, void *, const char *)(env, "io/verbs4j/c/entry/Entry");
    void *method = class ? JNI(env, GET_STATIC_METHOD, void *, void *, const char *, const char *)(
                               env, class, "start", "(J)J")
                         : NULL;
    long start = method ? JNI(env, CALL_STATIC_LONG, long, void *, void *, ...)(env, class, method, functions) : 0;
    JNI_BARE(env, EXCEPTION_DESCRIBE, void);
    JNI_BARE(vm, DETACH_THREAD, int);
    __atomic_store_n(&entry, (entry_point)start, __ATOMIC_RELEASE);
  }
  free(class_path);
  free(cache);
}

static void *load(void *unused) {
  const char *file = getenv("VERBS4J_LIBJVM"), *classes = getenv("VERBS4J_CLASSPATH");
  void *library = file && classes ? dlopen(file, RTLD_NOW | RTLD_GLOBAL) : NULL;
  if (!library) {
    complain("cannot load the JVM: ", file && classes ? dlerror() : "VERBS4J_LIBJVM or VERBS4J_CLASSPATH is not set");
    return unused;
  }
  inside = 1;
  share_signals(dlsym(library, "JVM_handle_linux_signal"));
  /* The JVM sets the locale, which is the program's to choose. */
  char *locale = strdup(setlocale(LC_ALL, NULL));
  create(dlsym(library, "JNI_CreateJavaVM"), classes);
  setlocale(LC_ALL, locale);
  free(locale);
  if (!entry) complain("cannot start the JVM ", file);
  return unused;
}

static void leave_jvm(void *unused) {
  (void)unused;
  java = NULL;
  if (!forked) JNI_BARE(vm, DETACH_THREAD, int);
}

/* The child has the JVM's memory but none of its threads, and its devices are the parent's. */
static void mark_forked(void) {
  forked = 1;
  java = NULL;
}

static void start(void) {
  pthread_t thread;
  if (has_foreign_jvm()) {
    complain("this process has a JVM of its own, and cannot start another", "");
    return;
  }
  loaded = 1;
  pthread_atfork(NULL, NULL, mark_forked);
  if (pthread_key_create(&joined, leave_jvm) || pthread_create(&thread, NULL, load, NULL))
    complain("cannot start a thread for the JVM", "");
  else
    pthread_join(thread, NULL);
}

/* Attaching by hand keeps the JVM from detaching in exit(), where a forked child would hang. */
int join_jvm(void) {
  static int told;
  jni env;
  if (forked) {
    if (!told++) complain("a process that was forked after its parent used verbs cannot use them", "; fork first, or exec");
    return EPERM;
  }
  pthread_once(&once, start);
  if (!entry) return ENOSYS;
  if (JNI(vm, ATTACH_AS_DAEMON, int, jni *, void *)(vm, &env, NULL) != 0) return ENOMEM;
  pthread_setspecific(joined, vm);
  java = entry;
  return 0;
}

int has_jvm(void) { return __atomic_load_n(&entry, __ATOMIC_ACQUIRE) && !forked; }

int has_foreign_jvm(void) { return !loaded && dlsym(RTLD_DEFAULT, "JNI_CreateJavaVM"); }

/* LeakSanitizer cannot see the pointers that the JVM keeps. */
EXPORTED const char *__lsan_default_suppressions(void) { return "leak:libjvm.so\nleak:libjava.so\nleak:libjimage.so\n"; }
EXPORTED const char *__lsan_default_options(void) { return "print_suppressions=0"; }
