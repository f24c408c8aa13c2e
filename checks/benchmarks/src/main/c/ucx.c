/* UCX's tagged messages, and its puts and gets if BENCH_OPERATION is WRITE or READ. */
#include <stdlib.h>
#include <string.h>
#include <ucp/api/ucp.h>

#include "end.h"

#define MOST_OUTSTANDING 512
#define TAG 1

typedef ucs_status_ptr_t (*operation)(long size);

static const ucp_request_param_t defaults;
static ucp_context_h context;
static ucp_worker_h worker;
static ucp_ep_h peer;
static ucp_rkey_h remote_key;
static uint64_t remote_address;
static operation streamed;
static long outstanding;

static void await(ucs_status_ptr_t request) {
  if (request) {
    CHECK(!UCS_PTR_IS_ERR(request));
    ucs_status_t status;
    while ((status = ucp_request_check_status(request)) == UCS_INPROGRESS) {
      ucp_worker_progress(worker);
    }
    CHECK(status == UCS_OK);
    ucp_request_free(request);
  }
}

static ucs_status_ptr_t start_send(long size) {
  return ucp_tag_send_nbx(peer, source, size, TAG, &defaults);
}

static ucs_status_ptr_t start_receive(long size) {
  return ucp_tag_recv_nbx(worker, target, size, TAG, UINT64_MAX, &defaults);
}

static ucs_status_ptr_t start_put(long size) {
  return ucp_put_nbx(peer, source, size, remote_address, remote_key, &defaults);
}

static ucs_status_ptr_t start_get(long size) {
  return ucp_get_nbx(peer, target, size, remote_address, remote_key, &defaults);
}

static void send_one(long size) { await(start_send(size)); }

static void receive_one(long size) { await(start_receive(size)); }

static void pipeline(operation start, long size, long count) {
  ucs_status_ptr_t requests[MOST_OUTSTANDING] = {0};
  for (long i = 0, slot = 0; i < count + outstanding; i++) {
    await(requests[slot]);
    requests[slot] = i < count ? start(size) : NULL;
    slot = slot + 1 == outstanding ? 0 : slot + 1;
  }
}

static void produce(long size, long count) {
  pipeline(streamed, size, count);
  if (streamed != start_send) {
    await(ucp_ep_flush_nbx(peer, &defaults));
  }
}

static void consume(long size, long count) {
  if (streamed == start_send) {
    pipeline(start_receive, size, count);
  }
}

/* Returns what the other end gave in the same call. */
static void *exchange(int control, const void *bytes, size_t size) {
  write_all(control, &size, sizeof size);
  write_all(control, bytes, size);
  read_all(control, &size, sizeof size);
  void *theirs = malloc(size);
  read_all(control, theirs, size);
  return theirs;
}

/* Memory that UCX allocates is memory that it can map into the peer. */
static void share_memory(int control) {
  ucp_mem_map_params_t wanted = {
      .field_mask = UCP_MEM_MAP_PARAM_FIELD_LENGTH | UCP_MEM_MAP_PARAM_FIELD_FLAGS,
      .length = number("BENCH_SIZE"),
      .flags = UCP_MEM_MAP_ALLOCATE};
  ucp_mem_attr_t given = {.field_mask = UCP_MEM_ATTR_FIELD_ADDRESS};
  ucp_mem_h memory;
  void *key;
  size_t size;
  CHECK(ucp_mem_map(context, &wanted, &memory) == UCS_OK);
  CHECK(ucp_mem_query(memory, &given) == UCS_OK);
  memset(given.address, 0x5A, wanted.length);
  CHECK(ucp_rkey_pack(context, memory, &key, &size) == UCS_OK);
  remote_address = *(uint64_t *)exchange(control, &given.address, sizeof given.address);
  CHECK(ucp_ep_rkey_unpack(peer, exchange(control, key, size), &remote_key) == UCS_OK);
}

int main(void) {
  const char *name = text("BENCH_OPERATION");
  streamed = !strcmp(name, "WRITE") ? start_put : !strcmp(name, "READ") ? start_get : start_send;
  outstanding = number("BENCH_OUTSTANDING");
  CHECK(outstanding > 0 && outstanding <= MOST_OUTSTANDING);
  int control = meet();

  ucp_params_t features = {
      .field_mask = UCP_PARAM_FIELD_FEATURES,
      .features = UCP_FEATURE_TAG | (streamed == start_send ? 0 : UCP_FEATURE_RMA)};
  ucp_worker_params_t unlocked = {
      .field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE, .thread_mode = UCS_THREAD_MODE_SINGLE};
  ucp_address_t *address;
  size_t size;
  CHECK(ucp_init(&features, NULL, &context) == UCS_OK);
  CHECK(ucp_worker_create(context, &unlocked, &worker) == UCS_OK);
  CHECK(ucp_worker_get_address(worker, &address, &size) == UCS_OK);
  ucp_ep_params_t remote = {
      .field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS, .address = exchange(control, address, size)};
  CHECK(ucp_ep_create(worker, &remote, &peer) == UCS_OK);
  if (streamed != start_send) {
    share_memory(control);
  }
  serve((struct end){send_one, receive_one, produce, consume});
}
