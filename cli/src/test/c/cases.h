/* C programs that check what verbs4j run gives them. Each runs the cases that it is given by name,
 * or all, and prints "ok NAME" for each. They use only rdma-core's headers and libraries. */
#pragma once
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <rdma/rdma_verbs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define PATIENCE_MS 20000

#define EQUAL(actual, expected) equal((long)(actual), (long)(expected), #actual, __FILE__, __LINE__)
#define OK(call) EQUAL(call, 0)
#define TRUE(condition) EQUAL(!!(condition), 1)
#define MADE(call) ({ __auto_type made = (call); equal(made != NULL, 1, #call, __FILE__, __LINE__); made; })
/* For calls that return null or -1, and set errno. */
#define FAILS(call, failed, error) (errno = 0, EQUAL(call, failed), equal(errno, error, "errno", __FILE__, __LINE__))

#define CASE(name)                                                                                 \
  static void name(void);                                                                          \
  static __attribute__((constructor)) void add_##name(void) { add_case(#name, name); }             \
  static void name(void)

void equal(long actual, long expected, const char *what, const char *file, int line);
void add_case(const char *name, void (*run)(void));

enum { DEPTH = 8, BYTES = 16384, ALL_RIGHTS = 31 };

/* One end of a reliable connection within this process. */
struct end {
  struct rdma_event_channel *events;
  struct rdma_cm_id *id;
  struct ibv_context *context;
  struct ibv_pd *pd;
  struct ibv_comp_channel *channel;
  struct ibv_cq *cq;
  struct ibv_qp *qp;
  struct ibv_mr *mr;
  char *memory;
};

/* The ends of the last connect_ends, and what they are built with. */
extern struct end client, server;
extern struct ibv_qp_init_attr_ex shape;

/* The variable ADDRESS, or else loopback. */
struct sockaddr *local_address(int port);
struct ibv_context *open_first_device(void);
int is_iwarp(struct ibv_context *context);
int becomes_readable(int descriptor, int millis);

struct rdma_cm_event *next_event(struct rdma_event_channel *channel, enum rdma_cm_event_type type);
void skip_event(struct rdma_event_channel *channel, enum rdma_cm_event_type type);
struct rdma_cm_id *listen_on(struct rdma_event_channel *channel, enum rdma_port_space space);
struct rdma_cm_id *resolve(struct rdma_event_channel *channel, enum rdma_port_space space, int port);
int port_of(struct rdma_cm_id *id);

/* Gives an end whose id has a device its memory and queues. */
void equip(struct end *end);
void connect_ends(void);
void close_end(struct end *end);
void close_ends(void);

struct ibv_sge buffer(struct end *end, int offset, int length);
void receive(struct end *end, long id, struct ibv_sge buffer);
/* Signalled. One-sided requests go to the start of the other end's memory. */
struct ibv_send_wr request(struct end *end, long id, enum ibv_wr_opcode opcode, struct ibv_sge *buffer);
int post(struct end *end, struct ibv_send_wr request);
struct ibv_wc completion(struct ibv_cq *cq, long id, enum ibv_wc_status status);
/* Sends from the client to the server. */
void exchange(void);
