/* A preloaded library that gives UDP the faults of a sandbox or emulator that FAULTS names. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <netinet/in.h>
#include <netinet/udp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

static int has(const char *fault) {
  const char *faults = getenv("FAULTS");
  return faults && strstr(faults, fault);
}

static long refuse(int error) {
  errno = error;
  return -1;
}

static int is_udp(int fd) {
  int protocol = 0;
  socklen_t size = sizeof protocol;
  return getsockopt(fd, SOL_SOCKET, SO_PROTOCOL, &protocol, &size) == 0 && protocol == IPPROTO_UDP;
}

static int has_control(struct msghdr *message, int level) {
  for (struct cmsghdr *next = CMSG_FIRSTHDR(message); next; next = CMSG_NXTHDR(message, next)) {
    if (next->cmsg_level == level) return 1;
  }
  return 0;
}

static long send_one(int fd, struct msghdr message) {
  if (has("refused-fields") && has_control(&message, SOL_IP)) return refuse(EINVAL);
  if (has("refused-segments") && has_control(&message, SOL_UDP)) return refuse(EINVAL);
  if (has("ignored-segments")) message.msg_controllen = 0;
  return sendmsg(fd, &message, 0);
}

static long receive_one(int fd, struct msghdr *message) {
  long bytes = recvmsg(fd, message, 0);
  if (has("unreported-joins")) message->msg_controllen = 0;
  return bytes;
}

static long sandboxed(long number, long a, long b, long c, long d, long e, long f) {
  struct mmsghdr *first = (struct mmsghdr *)b;
  long bytes;
  switch (is_udp(a) ? number : -1) {
  case SYS_setsockopt:
    if (has("refused-options")) return refuse(ENOPROTOOPT);
    break;
  case SYS_sendmsg:
    return send_one(a, first->msg_hdr);
  case SYS_recvmsg:
    return receive_one(a, &first->msg_hdr);
  case SYS_sendmmsg:
  case SYS_recvmmsg:
    if (has("no-batches")) return refuse(ENOSYS);
    bytes = number == SYS_sendmmsg ? send_one(a, first->msg_hdr) : receive_one(a, &first->msg_hdr);
    if (bytes < 0) return -1;
    first->msg_len = bytes;
    return 1;
  }
  return syscall(number, a, b, c, d, e, f);
}

/* The JVM looks syscall up in the C library itself, which preloading alone does not change. */
void *dlsym(void *library, const char *name) {
  void *(*real)(void *, const char *) = dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.34");
  return strcmp(name, "syscall") == 0 ? (void *)sandboxed : real(library, name);
}
