/* What the ends in C share. Host.java describes the lines that they read and print. */
#pragma once

#include <stdbool.h>

#define CHECK(condition) ((condition) ? (void)0 : fail(#condition))

struct end {
  void (*send)(long size);
  void (*receive)(long size);
  /* The two sides of a stream. Where one is absent, it is a loop of sends or of receives. */
  void (*produce)(long size, long count);
  void (*consume)(long size, long count);
  /* The whole work of a program that has no peer. */
  void (*alone)(long size, long count);
  /* If not 0, a socket that gets a copy of each order. */
  int follower;
};

extern bool client;
extern char *source, *target;

_Noreturn void fail(const char *what);
const char *text(const char *variable);
long number(const char *variable);
/* Allocates and writes: untouched memory is one page of zeros, which would flatter a copy. */
void *touched(long size);
/* Returns a listening TCP socket on loopback, and its port. */
int listen_anywhere(int *port);
int connect_to(int port);
/* Returns a TCP connection to the other end. */
int meet(void);
void write_all(int socket, const void *bytes, long size);
void read_all(int socket, void *bytes, long size);
_Noreturn void serve(struct end end);
