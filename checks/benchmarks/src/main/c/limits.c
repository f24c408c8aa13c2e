/* The limits of the machine. The argument is line, copy, tcp or udp. Sockets are polled. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/udp.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "end.h"

/* RoCE's largest packet, and as many of them as one send can take. */
#define DATAGRAM 4096
#define RUN (15 * DATAGRAM)
#define PAGE 4096

static int wire;
static atomic_long *outbound, *inbound;
static long sent, received, window;

static void line_send(long size) { atomic_store_explicit(outbound, ++sent, memory_order_release); }

static void line_receive(long size) {
  received++;
  while (atomic_load_explicit(inbound, memory_order_acquire) < received) {
  }
}

static void open_line(void) {
  int file = openat(open(text("BENCH_SCRATCH"), O_PATH), "line", O_CREAT | O_RDWR, 0600);
  CHECK(ftruncate(file, PAGE) == 0);
  char *page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  CHECK(page != MAP_FAILED);
  outbound = (atomic_long *)(page + (client ? 0 : PAGE / 2));
  inbound = (atomic_long *)(page + (client ? PAGE / 2 : 0));
}

static void copy(long size, long count) {
  while (count--) {
    memcpy(target, source, size);
    __asm__ volatile("" ::: "memory"); /* Keeps the compiler from merging the copies. */
  }
}

static long moved(long result) {
  CHECK(result > 0 || (result < 0 && errno == EAGAIN));
  return result < 0 ? 0 : result;
}

static void socket_send(long size) {
  for (long done = 0; done < size;) {
    done += moved(send(wire, source + done, size - done, MSG_DONTWAIT));
  }
}

static void socket_receive(long size) {
  for (long done = 0; done < size;) {
    done += moved(recv(wire, target + done, size - done, MSG_DONTWAIT));
  }
}

/* The receiver reports its count of bytes, so that the sender never overflows its socket. */
static void udp_produce(long size, long count) {
  long total = size * count, arrived = 0;
  for (long done = 0; arrived < total;) {
    long run = total - done < RUN ? total - done : RUN;
    if (run > 0 && done + run - arrived <= window) {
      socket_send(run < size ? run : size);
      done += run < size ? run : size;
    } else {
      moved(recv(wire, &arrived, sizeof arrived, MSG_DONTWAIT));
    }
  }
}

static void udp_consume(long size, long count) {
  long total = size * count;
  for (long arrived = 0, reported = 0; reported < total;) {
    arrived += moved(recv(wire, target, size, MSG_DONTWAIT));
    if (arrived == total || arrived - reported >= window / 4) {
      write_all(wire, &arrived, sizeof arrived);
      reported = arrived;
    }
  }
}

static void open_udp(int control) {
  struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
  socklen_t length = sizeof address;
  wire = socket(AF_INET, SOCK_DGRAM, 0);
  CHECK(bind(wire, &address, length) == 0 && getsockname(wire, &address, &length) == 0);
  write_all(control, &address, length);
  read_all(control, &address, length);
  CHECK(connect(wire, &address, length) == 0);
  int buffer = 4 << 20;
  length = sizeof buffer;
  CHECK(setsockopt(wire, SOL_SOCKET, SO_RCVBUF, &buffer, length) == 0);
  CHECK(getsockopt(wire, SOL_SOCKET, SO_RCVBUF, &buffer, &length) == 0);
  /* The kernel charges a datagram up to twice its size, and frees that in batches. */
  window = buffer / 4;
  if (number("BENCH_SIZE") > DATAGRAM) {
    CHECK(setsockopt(wire, SOL_UDP, UDP_SEGMENT, &(int){DATAGRAM}, sizeof(int)) == 0);
    CHECK(setsockopt(wire, SOL_UDP, UDP_GRO, &(int){1}, sizeof(int)) == 0);
  }
}

int main(int count, char **arguments) {
  CHECK(count == 2);
  if (strcmp(arguments[1], "copy") == 0) {
    serve((struct end){.alone = copy});
  }
  wire = meet();
  if (strcmp(arguments[1], "line") == 0) {
    open_line();
    serve((struct end){line_send, line_receive});
  }
  if (strcmp(arguments[1], "udp") == 0) {
    open_udp(wire);
    serve((struct end){socket_send, socket_receive, udp_produce, udp_consume});
  }
  serve((struct end){socket_send, socket_receive});
}
