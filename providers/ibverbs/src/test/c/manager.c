/*
 * A stand-in for librdmacm on irdma and erdma. It sends nothing: a test makes up the peer.
 * Every address belongs to the device that mock_managed names.
 */
#include <arpa/inet.h>
#include <rdma/rdma_cma.h>
#include <string.h>
#include <unistd.h>

#include "mock.h"

/* Tests set these. */
int mock_managed = IRDMA_IWARP;
int mock_event_initiator, mock_event_responder;  /* the depths in a request or an acceptance */
/* Tests read these. */
int mock_offered_initiator, mock_offered_responder, mock_rejections, mock_bound_to_loopback;

struct channel {
  struct rdma_event_channel channel;
  int write_end;
};

static struct ibv_context *contexts[4];
static struct rdma_cm_id *listening;

static struct ibv_context *managed(void) { return contexts[mock_managed - IRDMA]; }

static int post(struct rdma_cm_id *id, enum rdma_cm_event_type type) {
  struct rdma_cm_event *event = calloc(1, sizeof *event);
  *event = (struct rdma_cm_event){.id = id, .event = type};
  event->param.conn.initiator_depth = mock_event_initiator;
  event->param.conn.responder_resources = mock_event_responder;
  return write(((struct channel *)id->channel)->write_end, &event, sizeof event) < 0;
}

static void place(struct rdma_cm_id *id, struct sockaddr *own) {
  id->verbs = managed();
  id->port_num = 1;
  memcpy(&id->route.addr.src_storage, own, own->sa_family == AF_INET ? 16 : 28);
  mock_bound_to_loopback += own->sa_family == AF_INET &&
                            ntohl(id->route.addr.src_sin.sin_addr.s_addr) == INADDR_LOOPBACK;
}

/* Tests call these. A request comes from the listener's own address plus this much. */
void mock_request(int distance) {
  struct rdma_cm_id *id = malloc(sizeof *id);
  *id = *listening;
  id->route.addr.dst_sin = id->route.addr.src_sin;
  id->route.addr.dst_sin.sin_addr.s_addr = htonl(ntohl(id->route.addr.src_sin.sin_addr.s_addr) + distance);
  post(id, RDMA_CM_EVENT_CONNECT_REQUEST);
}

/* On RoCE: it gives the listener's own address for its own, and a path that ends this far away. */
void mock_request_by_path(int distance) {
  struct rdma_cm_id *id = malloc(sizeof *id);
  *id = *listening;
  id->route.addr.dst_sin = id->route.addr.src_sin;
  id->route.num_paths = 1;
  id->route.path_rec = calloc(1, sizeof *id->route.path_rec);
  id->route.path_rec->mtu = IBV_MTU_1024;
  id->route.path_rec->dgid.raw[15] = distance;
  post(id, RDMA_CM_EVENT_CONNECT_REQUEST);
}

/* The manager tells only an id that is bound to the device's address. */
void mock_remove(int tells_id) {
  if (tells_id) {
    post(listening, RDMA_CM_EVENT_DEVICE_REMOVAL);
  } else {
    mock_raise_removal(managed());
  }
}

struct ibv_context **rdma_get_devices(int *count) {
  if (!contexts[0]) {
    contexts[0] = mock_open(IRDMA);
    contexts[1] = mock_open(IRDMA_IWARP);
    contexts[2] = mock_open(ERDMA);
  }
  return contexts;
}

struct rdma_event_channel *rdma_create_event_channel(void) {
  int ends[2];
  if (pipe(ends)) {
    return NULL;
  }
  struct channel *channel = malloc(sizeof *channel);
  *channel = (struct channel){{ends[0]}, ends[1]};
  return &channel->channel;
}

void rdma_destroy_event_channel(struct rdma_event_channel *channel) {
  close(channel->fd);
  close(((struct channel *)channel)->write_end);
  free(channel);
}

int rdma_get_cm_event(struct rdma_event_channel *channel, struct rdma_cm_event **event) {
  return read(channel->fd, event, sizeof *event) == sizeof *event ? 0 : -1;
}

int rdma_ack_cm_event(struct rdma_cm_event *event) {
  free(event);
  return 0;
}

int rdma_create_id(struct rdma_event_channel *channel, struct rdma_cm_id **id, void *context,
                   enum rdma_port_space space) {
  *id = calloc(1, sizeof **id);
  (*id)->channel = channel;
  return 0;
}

int rdma_destroy_id(struct rdma_cm_id *id) {
  free(id->route.path_rec);
  free(id);
  return 0;
}

int rdma_migrate_id(struct rdma_cm_id *id, struct rdma_event_channel *channel) {
  id->channel = channel;
  return 0;
}

int rdma_bind_addr(struct rdma_cm_id *id, struct sockaddr *address) {
  place(id, address);
  return 0;
}

int rdma_listen(struct rdma_cm_id *id, int backlog) {
  listening = id;
  return 0;
}

int rdma_resolve_addr(struct rdma_cm_id *id, struct sockaddr *from, struct sockaddr *to, int ms) {
  place(id, from ? from : to);
  id->route.addr.dst_sin = *(struct sockaddr_in *)to;
  return post(id, RDMA_CM_EVENT_ADDR_RESOLVED);
}

int rdma_resolve_route(struct rdma_cm_id *id, int ms) {
  return post(id, RDMA_CM_EVENT_ROUTE_RESOLVED);
}

int rdma_connect(struct rdma_cm_id *id, struct rdma_conn_param *offer) {
  mock_offered_initiator = offer->initiator_depth;
  mock_offered_responder = offer->responder_resources;
  return post(id, RDMA_CM_EVENT_ESTABLISHED);
}

int rdma_accept(struct rdma_cm_id *id, struct rdma_conn_param *offer) {
  return rdma_connect(id, offer);
}

int rdma_reject(struct rdma_cm_id *id, const void *data, uint8_t length) {
  mock_rejections++;
  return 0;
}

void rdma_free_devices(struct ibv_context **list) {}
int rdma_disconnect(struct rdma_cm_id *id) { return 0; }
int rdma_set_option(struct rdma_cm_id *id, int level, int name, void *value, size_t size) { return 0; }

/* No test needs these. */
int rdma_establish(struct rdma_cm_id *id) { return EOPNOTSUPP; }
int rdma_notify(struct rdma_cm_id *id, enum ibv_event_type event) { return EOPNOTSUPP; }
int rdma_init_qp_attr(struct rdma_cm_id *id, struct ibv_qp_attr *to, int *mask) { return EOPNOTSUPP; }
int rdma_leave_multicast(struct rdma_cm_id *id, struct sockaddr *group) { return EOPNOTSUPP; }
int rdma_join_multicast_ex(struct rdma_cm_id *id, struct rdma_cm_join_mc_attr_ex *group, void *context) {
  return EOPNOTSUPP;
}
