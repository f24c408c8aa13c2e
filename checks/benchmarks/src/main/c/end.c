#define _GNU_SOURCE
#include "end.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define PAGE 4096
#define RECEIPT_BYTES 8

bool client;
char *source, *target;

void fail(const char *what) {
  printf("failed: %s (errno %d)\n", what, errno);
  _exit(1);
}

const char *text(const char *variable) { return getenv(variable) ?: ""; }

long number(const char *variable) { return atol(text(variable)); }

void *touched(long size) {
  size = (size / PAGE + 1) * PAGE;
  return memset(aligned_alloc(PAGE, size), 0x5A, size);
}

__attribute__((constructor)) static void begin(void) {
  setlinebuf(stdout);
  client = !number("BENCH_SERVER");
  source = touched(number("BENCH_SIZE"));
  target = touched(number("BENCH_SIZE"));
}

static struct sockaddr_in loopback(int port) {
  return (struct sockaddr_in){AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
}

int listen_anywhere(int *port) {
  struct sockaddr_in address = loopback(0);
  socklen_t length = sizeof address;
  int listener = socket(AF_INET, SOCK_STREAM, 0);
  CHECK(bind(listener, &address, length) == 0 && listen(listener, 1) == 0);
  CHECK(getsockname(listener, &address, &length) == 0);
  *port = ntohs(address.sin_port);
  return listener;
}

int connect_to(int port) {
  struct sockaddr_in address = loopback(port);
  int connection = socket(AF_INET, SOCK_STREAM, 0);
  CHECK(connect(connection, &address, sizeof address) == 0);
  return connection;
}

int meet(void) {
  int connection, port;
  if (client) {
    connection = connect_to(number("BENCH_PORT"));
  } else {
    int listener = listen_anywhere(&port);
    printf("= %d\n", port);
    connection = accept(listener, NULL, NULL);
  }
  CHECK(setsockopt(connection, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) == 0);
  return connection;
}

void write_all(int socket, const void *bytes, long size) {
  CHECK(send(socket, bytes, size, 0) == size);
}

void read_all(int socket, void *bytes, long size) {
  CHECK(recv(socket, bytes, size, MSG_WAITALL) == size);
}

static long now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000000000 + time.tv_nsec;
}

static void echo(const struct end *end, long size, long count) {
  while (count--) {
    (client ? end->send : end->receive)(size);
    (client ? end->receive : end->send)(size);
  }
}

static void stream(const struct end *end, long size, long count) {
  if (end->alone) {
    end->alone(size, count);
    return;
  }
  void (*side)(long, long) = client ? end->produce : end->consume;
  if (side) {
    side(size, count);
  }
  while (!side && count--) {
    (client ? end->send : end->receive)(size);
  }
  echo(end, size < RECEIPT_BYTES ? size : RECEIPT_BYTES, 1);
}

static void print_each(const struct end *end, long size, long count) {
  long *clock = touched((count + 1) * sizeof(long));
  /* The first round trip waits for the allocation at the other end. */
  for (long i = 0; i <= count; i++) {
    echo(end, size, 1);
    clock[i] = now();
  }
  printf("=");
  for (long i = 0; client && i < count; i++) {
    printf(" %ld", clock[i + 1] - clock[i]);
  }
  printf("\n");
  free(clock);
}

void serve(struct end end) {
  cpu_set_t cpus;
  CPU_ZERO(&cpus);
  CPU_SET(number("BENCH_PIN"), &cpus);
  CHECK(sched_setaffinity(0, sizeof cpus, &cpus) == 0);
  printf("=\n");
  char order[128], work[16];
  long size, lead, count;
  while (fgets(order, sizeof order, stdin)) {
    CHECK(sscanf(order, "%15s %ld %ld %ld", work, &size, &lead, &count) == 4);
    if (end.follower) {
      write_all(end.follower, order, strlen(order));
    }
    void (*run)(const struct end *, long, long) = strcmp(work, "STREAM") ? echo : stream;
    run(&end, size, lead);
    if (strcmp(work, "EACH") == 0) {
      print_each(&end, size, count);
    } else {
      long start = now();
      run(&end, size, count);
      printf("= %ld\n", now() - start);
    }
  }
  _exit(0);
}
