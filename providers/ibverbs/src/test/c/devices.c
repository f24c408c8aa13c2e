/*
 * The devices, and what is made on them:
 *
 *   nic0     mlx5: RoCE with two ports, of which the second is down, and with timestamps
 *   efa0     datagrams only, and no extended calls
 *   locked0  cannot be opened
 *
 * and, if a test raises their count, one for each further driver in mock.h.
 */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <dlfcn.h>
#include <infiniband/mlx5dv.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "mock.h"

#undef ibv_query_port

/* Tests set these. */
int mock_device_count = 3;  /* -1 for a kernel without RDMA */
int mock_interrupts;        /* this many calls give EINTR */
int mock_modify_result;     /* what modifying gives; with -1, errno is ENOSPC */
int mock_deepest = RING;    /* a deeper send queue is refused, whatever the device declares */
int mock_silent_failures;   /* this many domains fail without setting errno; others leave EINTR */
int mock_unpinnable;        /* registering gives this errno */
int mock_removed;           /* the event descriptor is that of a device that has gone */
/* Tests read these. */
int mock_groups_of_last;    /* how many groups the last queue pair to be moved is attached to */
int mock_objects, mock_fields, mock_gid_index, mock_port, mock_access;
int mock_channels, mock_event_thread;  /* how many there are; the thread that took the last event */

static struct ibv_device devices[] = {
    {.name = "nic0", .transport_type = IBV_TRANSPORT_IB},
    {.name = "efa0", .transport_type = IBV_TRANSPORT_UNSPECIFIED},
    {.name = "locked0", .transport_type = IBV_TRANSPORT_IB},
    {.name = "rocep1s0", .transport_type = IBV_TRANSPORT_IB},
    {.name = "iwp1s0", .transport_type = IBV_TRANSPORT_IWARP},
    {.name = "erdma_0", .transport_type = IBV_TRANSPORT_IWARP},
    {.name = "mana_0", .transport_type = IBV_TRANSPORT_IB},
    {.name = "hns_0", .transport_type = IBV_TRANSPORT_IB},
    {.name = "bnxt_re0", .transport_type = IBV_TRANSPORT_IB},
};
static const char *libraries[] = {NULL, "efa", NULL, "irdma", "irdma", "erdma", "mana", "hns", "bnxt_re"};
static int event_ends[BNXT_RE + 1];

enum driver mock_driver(struct ibv_context *context) { return context->device - devices; }
bool mock_is_efa(struct ibv_context *context) { return mock_driver(context) == EFA; }
struct ibv_context *mock_open(enum driver driver) { return ibv_open_device(&devices[driver]); }

static void *make(size_t size) {
  mock_objects++;
  return calloc(1, size);
}

static int destroy(void *object) {
  mock_objects--;
  free(object);
  return 0;
}

static bool interrupted(void) {
  errno = EINTR;
  return mock_interrupts > 0 && mock_interrupts--;
}

static void *failure(int error) {
  errno = error;
  return NULL;
}

struct ibv_device **ibv_get_device_list(int *count) {
  if (mock_device_count < 0) {
    return failure(ENOSYS);
  }
  struct ibv_device **list = calloc(mock_device_count + 1, sizeof *list);
  for (int i = 0; i < mock_device_count; i++) {
    list[i] = &devices[i];
  }
  return list;
}

void ibv_free_device_list(struct ibv_device **list) { free(list); }

int ibv_query_device(struct ibv_context *context, struct ibv_device_attr *attributes) {
  *attributes = (struct ibv_device_attr){
      .max_mr_size = ~0ull, .vendor_id = 0x02C9, .max_qp = 1024, .max_qp_wr = 1024, .max_sge = 4,
      .max_cqe = RING, .max_mr = 1024, .max_qp_rd_atom = 16, .max_qp_init_rd_atom = 16,
      .phys_port_cnt = mock_driver(context) == MLX5 ? 2 : 1, .fw_ver = "1.2.3"};
  if (mock_driver(context) == IRDMA_IWARP) {
    attributes->max_qp_rd_atom = 127;
    attributes->max_qp_init_rd_atom = 255;
  } else if (mock_driver(context) == IRDMA) {
    attributes->max_mcast_grp = 8;
  } else if (mock_driver(context) == BNXT_RE) {
    attributes->device_cap_flags = IBV_DEVICE_MEM_WINDOW | IBV_DEVICE_MEM_WINDOW_TYPE_2B;
  } else if (mock_driver(context) == HNS) {
    attributes->device_cap_flags = IBV_DEVICE_MEM_MGT_EXTENSIONS;
  }
  return 0;
}

static int query_device_ex(struct ibv_context *context, const struct ibv_query_device_ex_input *in,
                           struct ibv_device_attr_ex *attributes, size_t size) {
  attributes->completion_timestamp_mask = ~0ull;
  attributes->hca_core_clock = 156250;
  return ibv_query_device(context, &attributes->orig_attr);
}

int ibv_query_port(struct ibv_context *context, uint8_t port, struct _compat_ibv_port_attr *to) {
  *(struct ibv_port_attr *)to = (struct ibv_port_attr){
      .state = port == 1 ? IBV_PORT_ACTIVE : IBV_PORT_DOWN, .active_mtu = IBV_MTU_1024,
      .gid_tbl_len = 8, .max_msg_sz = 1 << 30, .pkey_tbl_len = 1,
      .link_layer = mock_is_efa(context) ? IBV_LINK_LAYER_UNSPECIFIED : IBV_LINK_LAYER_ETHERNET};
  return 0;
}

/* The order in which the kernel fills the table of a RoCE NIC. */
ssize_t _ibv_query_gid_table(struct ibv_context *context, struct ibv_gid_entry *entries,
                             size_t room, uint32_t flags, size_t size) {
  static const char *addresses[2][2] = {{"fe80::1", "::ffff:192.0.2.1"},
                                        {"fe80::2", "::ffff:198.51.100.1"}};
  bool efa = mock_is_efa(context);
  size_t count = efa ? 1 : 8;
  if (room < count) {
    return -EINVAL;
  }
  for (size_t i = 0; i < count; i++) {
    entries[i] = (struct ibv_gid_entry){
        .gid_index = i % 4, .port_num = 1 + i / 4,
        .gid_type = efa ? IBV_GID_TYPE_IB : i % 2 ? IBV_GID_TYPE_ROCE_V2 : IBV_GID_TYPE_ROCE_V1};
    inet_pton(AF_INET6, addresses[i / 4][i % 4 / 2], &entries[i].gid);
  }
  return count;
}

int ibv_query_pkey(struct ibv_context *context, uint8_t port, int index, __be16 *key) {
  *key = htons(0x8001);
  return 0;
}

struct ibv_cq *ibv_create_cq(struct ibv_context *context, int size, void *user,
                             struct ibv_comp_channel *channel, int vector) {
  struct ibv_cq *cq = make(sizeof(struct mock_cq));
  *cq = (struct ibv_cq){.context = context, .channel = channel, .cq_context = user,
                        .cqe = mock_is_efa(context) ? size : RING};
  return cq;
}

static struct ibv_cq_ex *create_cq_ex(struct ibv_context *context,
                                      struct ibv_cq_init_attr_ex *init) {
  struct ibv_cq_ex *cq = (struct ibv_cq_ex *)ibv_create_cq(context, init->cqe, init->cq_context,
                                                           init->channel, init->comp_vector);
  mock_fields = init->wc_flags;
  mock_add_extended_poll(cq, init->wc_flags);
  return cq;
}

/* What libibverbs fills in for a driver that has no windows. */
static struct ibv_mw *alloc_mw(struct ibv_pd *pd, enum ibv_mw_type type) {
  return failure(EOPNOTSUPP);
}

/* A driver is known by the library that polls for it, so the poll goes through one of that name. */
static void poll_through(const char *driver, struct ibv_context_ops *operations) {
  Dl_info self;
  char file[4096];
  dladdr(devices, &self);
  int folder = strrchr(self.dli_fname, '/') - self.dli_fname;
  snprintf(file, sizeof file, "%.*s/lib%s-rdmav34.so", folder, self.dli_fname, driver);
  void *library = dlopen(file, RTLD_NOW);
  if (library) {
    *(void **)dlsym(library, "inner_poll") = operations->poll_cq;
    operations->poll_cq = dlsym(library, "outer_poll");
  }
}

struct ibv_context *ibv_open_device(struct ibv_device *device) {
  int silent[2];
  if (device == &devices[2] || pipe(silent)) {
    return failure(EACCES);
  }
  struct verbs_context *whole = calloc(1, sizeof *whole);
  whole->context = (struct ibv_context){.device = device, .async_fd = silent[0]};
  event_ends[device - devices] = silent[1];
  mock_add_queue_operations(&whole->context.ops);
  whole->context.ops.alloc_mw = alloc_mw;
  if (libraries[device - devices]) {
    poll_through(libraries[device - devices], &whole->context.ops);
  }
  if (!mock_is_efa(&whole->context)) {
    whole->context.abi_compat = __VERBS_ABI_IS_EXTENDED;
    whole->sz = sizeof *whole;
    whole->query_device_ex = query_device_ex;
    whole->create_cq_ex = create_cq_ex;
  }
  return &whole->context;
}

int ibv_get_async_event(struct ibv_context *context, struct ibv_async_event *event) {
  char fatal;
  if (read(context->async_fd, &fatal, 1) == 1) {
    event->event_type = IBV_EVENT_DEVICE_FATAL;
    return 0;
  }
  errno = mock_removed ? EIO : EAGAIN;
  return -1;
}

void mock_raise_removal(struct ibv_context *context) {
  mock_removed = 1;
  mock_misuses += write(event_ends[mock_driver(context)], "", 1) != 1;
}

struct ibv_comp_channel *ibv_create_comp_channel(struct ibv_context *context) {
  int ends[2];
  if (pipe(ends)) {
    return NULL;
  }
  struct mock_channel *channel = make(sizeof *channel);
  *channel = (struct mock_channel){{.context = context, .fd = ends[0]}, ends[1]};
  mock_channels++;
  return &channel->channel;
}

int ibv_destroy_comp_channel(struct ibv_comp_channel *channel) {
  close(channel->fd);
  close(((struct mock_channel *)channel)->write_end);
  mock_channels--;
  return destroy(channel);
}

int ibv_get_cq_event(struct ibv_comp_channel *channel, struct ibv_cq **cq, void **user) {
  if (read(channel->fd, cq, sizeof *cq) != sizeof *cq) {
    return -1;
  }
  mock_event_thread = syscall(SYS_gettid);
  *user = (*cq)->cq_context;
  return 0;
}

/* It is not freed, since an event that names it may be unread. */
int ibv_destroy_cq(struct ibv_cq *cq) { return destroy(NULL); }

struct ibv_pd *ibv_alloc_pd(struct ibv_context *context) {
  if (mock_silent_failures > 0 ? mock_silent_failures-- : interrupted()) {
    return NULL;
  }
  struct ibv_pd *pd = make(sizeof *pd);
  pd->context = context;
  return pd;
}

struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *address, size_t length, uint64_t iova,
                                unsigned access) {
  static uint32_t keys;
  if (mock_unpinnable) {
    return failure(mock_unpinnable);
  }
  struct ibv_mr *mr = make(sizeof *mr);
  mr->lkey = mr->rkey = ++keys << 8;
  mock_access = access;
  return mr;
}

struct ibv_ah *ibv_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *path) {
  return path->port_num == 1 ? make(sizeof(struct ibv_ah)) : failure(EINVAL);
}

struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *init) {
  static uint32_t numbers;
  bool efa = mock_is_efa(pd->context);
  if (efa && init->qp_type != IBV_QPT_UD) {
    return failure(EOPNOTSUPP);
  }
  enum driver driver = mock_driver(pd->context);
  if (driver == HNS && init->cap.max_inline_data > 32) {
    init->cap.max_inline_data = 32;
  }
  bool checks_inline = driver != MANA;
  if ((checks_inline && init->cap.max_inline_data > (efa ? 32 : 828)) ||
      init->cap.max_send_wr > mock_deepest) {
    return failure(EINVAL);
  }
  struct mock_qp *qp = make(sizeof *qp);
  qp->qp = (struct ibv_qp){.context = pd->context, .send_cq = init->send_cq,
                           .recv_cq = init->recv_cq, .qp_num = ++numbers};
  qp->driver = driver;
  qp->copies_in_poll = driver == MLX5;
  qp->depth = init->cap.max_send_wr;
  qp->inline_bytes = init->cap.max_inline_data;
  return &qp->qp;
}

struct ibv_qp *mlx5dv_create_qp(struct ibv_context *context, struct ibv_qp_init_attr_ex *init,
                                struct mlx5dv_qp_init_attr *own) {
  if (init->comp_mask != IBV_QP_INIT_ATTR_PD || init->pd->context != context) {
    return failure(EINVAL);
  }
  struct mock_qp *qp = (struct mock_qp *)ibv_create_qp(init->pd, (struct ibv_qp_init_attr *)init);
  if (qp && own->comp_mask == MLX5DV_QP_INIT_ATTR_MASK_QP_CREATE_FLAGS) {
    qp->copies_in_poll = !(own->create_flags & MLX5DV_QP_CREATE_DISABLE_SCATTER_TO_CQE);
  }
  return (struct ibv_qp *)qp;
}

int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attributes, int mask) {
  if (interrupted()) {
    return EINTR;
  }
  if (mock_modify_result) {
    errno = ENOSPC;
    return mock_modify_result;
  }
  struct mock_qp *own = (struct mock_qp *)qp;
  if (own->driver == IRDMA && own->used && attributes->qp_state == IBV_QPS_INIT) {
    return EINVAL;
  }
  own->used |= attributes->qp_state != IBV_QPS_INIT;
  mock_groups_of_last = own->groups;
  if (mask & IBV_QP_AV) {
    mock_gid_index = attributes->ah_attr.grh.sgid_index;
  }
  if (mask & IBV_QP_PORT) {
    mock_port = attributes->port_num;
  }
  struct ibv_qp_attr *kept = &((struct mock_qp *)qp)->attributes;
#define KEEP(bit, field) kept->field = mask & IBV_QP_##bit ? attributes->field : kept->field
  KEEP(PATH_MTU, path_mtu);
  KEEP(TIMEOUT, timeout);
  KEEP(RETRY_CNT, retry_cnt);
  KEEP(RNR_RETRY, rnr_retry);
  KEEP(MIN_RNR_TIMER, min_rnr_timer);
  KEEP(MAX_QP_RD_ATOMIC, max_rd_atomic);
  KEEP(MAX_DEST_RD_ATOMIC, max_dest_rd_atomic);
  /* mlx5 keeps the logarithm of a depth. */
  while (kept->max_dest_rd_atomic & (kept->max_dest_rd_atomic - 1)) {
    kept->max_dest_rd_atomic++;
  }
  qp->state = attributes->qp_state;
  if (qp->state == IBV_QPS_ERR) {
    mock_flush((struct mock_qp *)qp);
  } else if (qp->state == IBV_QPS_RESET) {
    mock_erase((struct mock_qp *)qp);
  }
  return 0;
}

int ibv_query_qp(struct ibv_qp *qp, struct ibv_qp_attr *attributes, int mask,
                 struct ibv_qp_init_attr *init) {
  if (((struct mock_qp *)qp)->driver == MANA) {
    return EOPNOTSUPP;
  }
  *attributes = ((struct mock_qp *)qp)->attributes;
  attributes->qp_state = qp->state;
  return 0;
}

int ibv_destroy_qp(struct ibv_qp *qp) {
  if (((struct mock_qp *)qp)->groups) {
    return EBUSY;
  }
  mock_erase((struct mock_qp *)qp);
  return destroy(qp);
}

int ibv_dealloc_pd(struct ibv_pd *pd) { return destroy(pd); }
int ibv_dereg_mr(struct ibv_mr *mr) { return destroy(mr); }
int ibv_destroy_ah(struct ibv_ah *ah) { return destroy(ah); }
void ibv_ack_async_event(struct ibv_async_event *event) {}
void ibv_ack_cq_events(struct ibv_cq *cq, unsigned count) {}

int ibv_attach_mcast(struct ibv_qp *qp, const union ibv_gid *gid, uint16_t lid) {
  ((struct mock_qp *)qp)->groups++;
  return 0;
}

int ibv_detach_mcast(struct ibv_qp *qp, const union ibv_gid *gid, uint16_t lid) {
  return ((struct mock_qp *)qp)->groups-- > 0 ? 0 : EINVAL;
}

/* The devices declare none of these. */
int ibv_resize_cq(struct ibv_cq *cq, int size) { return EOPNOTSUPP; }
int ibv_modify_srq(struct ibv_srq *srq, struct ibv_srq_attr *to, int mask) { return EOPNOTSUPP; }
int ibv_destroy_srq(struct ibv_srq *srq) { return EOPNOTSUPP; }
struct ibv_srq *ibv_create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *init) {
  return failure(EOPNOTSUPP);
}
