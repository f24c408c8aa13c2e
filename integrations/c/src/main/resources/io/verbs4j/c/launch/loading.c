/* Gives this library to a program that loads libibverbs or librdmacm by name. */
#include "preload.h"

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
