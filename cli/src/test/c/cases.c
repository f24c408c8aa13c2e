#include "cases.h"

#include <time.h>

static struct { const char *name; void (*run)(void); } cases[64];
static int count;
static const struct ibv_qp_init_attr_ex usual = {.qp_type = IBV_QPT_RC, .cap = {DEPTH, DEPTH, 2, 2, 32}};

struct end client, server;
struct ibv_qp_init_attr_ex shape;

void equal(long actual, long expected, const char *what, const char *file, int line) {
  if (actual != expected) {
    fprintf(stderr, "%s:%d: %s is %ld, not %ld (errno %d)\n", file, line, what, actual, expected, errno);
    exit(1);
  }
}

void add_case(const char *name, void (*run)(void)) {
  cases[count].name = name;
  cases[count++].run = run;
}

int main(int argc, char **argv) {
  setlinebuf(stdout);
  for (int i = 0; i < count; i++) {
    int wanted = argc == 1;
    for (int given = 1; given < argc; given++) wanted |= strcmp(argv[given], cases[i].name) == 0;
    if (wanted) {
      shape = usual;
      cases[i].run();
      printf("ok %s\n", cases[i].name);
    }
  }
  return 0;
}

struct sockaddr *local_address(int port) {
  static struct sockaddr_in address = {.sin_family = AF_INET};
  address.sin_port = htons(port);
  address.sin_addr.s_addr = inet_addr(getenv("ADDRESS") ? getenv("ADDRESS") : "127.0.0.1");
  return (struct sockaddr *)&address;
}

struct ibv_context *open_first_device(void) {
  struct ibv_device **devices = MADE(ibv_get_device_list(NULL));
  struct ibv_context *context = MADE(ibv_open_device(devices[0]));
  ibv_free_device_list(devices);
  return context;
}

int is_iwarp(struct ibv_context *context) { return context->device->transport_type == IBV_TRANSPORT_IWARP; }

int becomes_readable(int descriptor, int millis) {
  return poll(&(struct pollfd){descriptor, POLLIN, 0}, 1, millis) == 1;
}

struct rdma_cm_event *next_event(struct rdma_event_channel *channel, enum rdma_cm_event_type type) {
  struct rdma_cm_event *event;
  TRUE(becomes_readable(channel->fd, PATIENCE_MS));
  OK(rdma_get_cm_event(channel, &event));
  EQUAL(event->event, type);
  return event;
}

void skip_event(struct rdma_event_channel *channel, enum rdma_cm_event_type type) {
  OK(rdma_ack_cm_event(next_event(channel, type)));
}

int port_of(struct rdma_cm_id *id) { return ntohs(rdma_get_src_port(id)); }

struct rdma_cm_id *listen_on(struct rdma_event_channel *channel, enum rdma_port_space space) {
  struct rdma_cm_id *id;
  OK(rdma_create_id(channel, &id, &server, space));
  OK(rdma_bind_addr(id, local_address(0)));
  OK(rdma_listen(id, 4));
  return id;
}

struct rdma_cm_id *resolve(struct rdma_event_channel *channel, enum rdma_port_space space, int port) {
  struct rdma_cm_id *id;
  OK(rdma_create_id(channel, &id, NULL, space));
  OK(rdma_resolve_addr(id, NULL, local_address(port), PATIENCE_MS));
  skip_event(channel, RDMA_CM_EVENT_ADDR_RESOLVED);
  OK(rdma_resolve_route(id, PATIENCE_MS));
  skip_event(channel, RDMA_CM_EVENT_ROUTE_RESOLVED);
  return id;
}

void equip(struct end *end) {
  struct ibv_qp_init_attr_ex init = shape;
  end->context = end->id->verbs;
  end->pd = MADE(ibv_alloc_pd(end->context));
  end->channel = MADE(ibv_create_comp_channel(end->context));
  end->cq = MADE(ibv_create_cq(end->context, 4 * DEPTH, end, end->channel, 0));
  end->memory = MADE(calloc(1, BYTES));
  end->mr = MADE(ibv_reg_mr(end->pd, end->memory, BYTES, ALL_RIGHTS));
  init.send_cq = init.send_cq && end == &client ? init.send_cq : end->cq;
  init.recv_cq = end->cq;
  init.pd = end->pd;
  init.comp_mask |= IBV_QP_INIT_ATTR_PD;
  OK(rdma_create_qp_ex(end->id, &init));
  end->qp = end->id->qp;
}

void connect_ends(void) {
  server.events = MADE(rdma_create_event_channel());
  client.events = MADE(rdma_create_event_channel());
  struct rdma_cm_id *listener = listen_on(server.events, RDMA_PS_TCP);
  client.id = resolve(client.events, RDMA_PS_TCP, port_of(listener));
  equip(&client);
  OK(rdma_connect(client.id, NULL));
  struct rdma_cm_event *asked = next_event(server.events, RDMA_CM_EVENT_CONNECT_REQUEST);
  server.id = asked->id;
  equip(&server);
  OK(rdma_accept(server.id, NULL));
  OK(rdma_ack_cm_event(asked));
  skip_event(client.events, RDMA_CM_EVENT_ESTABLISHED);
  skip_event(server.events, RDMA_CM_EVENT_ESTABLISHED);
  OK(rdma_destroy_id(listener));
}

void close_end(struct end *end) {
  if (end->id->qp) rdma_destroy_qp(end->id);
  if (end->cq) OK(ibv_destroy_cq(end->cq));
  OK(ibv_destroy_comp_channel(end->channel));
  OK(ibv_dereg_mr(end->mr));
  OK(ibv_dealloc_pd(end->pd));
  OK(rdma_destroy_id(end->id));
  rdma_destroy_event_channel(end->events);
  free(end->memory);
}

void close_ends(void) {
  close_end(&client);
  close_end(&server);
}

struct ibv_sge buffer(struct end *end, int offset, int length) {
  return (struct ibv_sge){(uintptr_t)end->memory + offset, length, end->mr->lkey};
}

void receive(struct end *end, long id, struct ibv_sge buffer) {
  struct ibv_recv_wr *bad;
  OK(ibv_post_recv(end->qp, &(struct ibv_recv_wr){id, NULL, &buffer, 1}, &bad));
}

struct ibv_send_wr request(struct end *end, long id, enum ibv_wr_opcode opcode, struct ibv_sge *buffer) {
  struct end *peer = end == &client ? &server : &client;
  struct ibv_send_wr made = {.wr_id = id, .sg_list = buffer, .num_sge = buffer != NULL, .opcode = opcode, .send_flags = IBV_SEND_SIGNALED};
  if (opcode == IBV_WR_ATOMIC_FETCH_AND_ADD || opcode == IBV_WR_ATOMIC_CMP_AND_SWP) {
    made.wr.atomic.remote_addr = (uintptr_t)peer->memory;
    made.wr.atomic.rkey = peer->mr->rkey;
  } else if (end->qp->qp_type != IBV_QPT_UD) {
    made.wr.rdma.remote_addr = (uintptr_t)peer->memory;
    made.wr.rdma.rkey = peer->mr->rkey;
  }
  return made;
}

int post(struct end *end, struct ibv_send_wr request) {
  struct ibv_send_wr *bad;
  return ibv_post_send(end->qp, &request, &bad);
}

struct ibv_wc completion(struct ibv_cq *cq, long id, enum ibv_wc_status status) {
  struct ibv_wc done;
  int found;
  for (time_t start = time(NULL); !(found = ibv_poll_cq(cq, 1, &done)) && time(NULL) - start < PATIENCE_MS / 1000;)
    sched_yield();
  EQUAL(found, 1);
  EQUAL(done.wr_id, id);
  EQUAL(done.status, status);
  return done;
}

void exchange(void) {
  struct ibv_sge from = buffer(&client, 0, 8);
  long word = ++*(long *)client.memory;
  receive(&server, 1, buffer(&server, 0, 8));
  OK(post(&client, request(&client, 2, IBV_WR_SEND, &from)));
  completion(server.cq, 1, IBV_WC_SUCCESS);
  completion(client.cq, 2, IBV_WC_SUCCESS);
  EQUAL(*(long *)server.memory, word);
}
