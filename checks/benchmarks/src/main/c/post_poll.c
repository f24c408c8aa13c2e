/* What MockNic.java does, as a C program would, on the same mock device. */
#include <infiniband/verbs.h>

#include "end.h"

#define MOST 16

static struct ibv_cq *cq;
static struct ibv_qp *qp;
static int batch;

static void post_and_poll(long size, long total) {
  static struct ibv_send_wr requests[MOST], *refused;
  static struct ibv_sge buffers[MOST];
  static struct ibv_wc completions[MOST];
  long missing = 0;
  for (long posted = 0; posted < total; posted += batch) {
    missing += batch;
    for (int i = 0; i < batch; i++) {
      buffers[i] = (struct ibv_sge){(uintptr_t)source, size, 1};
      requests[i].wr_id = 1;
      requests[i].next = i + 1 < batch ? &requests[i + 1] : NULL;
      requests[i].sg_list = &buffers[i];
      requests[i].num_sge = 1;
      requests[i].opcode = IBV_WR_SEND;
      requests[i].send_flags = IBV_SEND_SIGNALED;
    }
    CHECK(ibv_post_send(qp, requests, &refused) == 0);
    for (int i = 0, count = ibv_poll_cq(cq, MOST, completions); i < count; i++) {
      missing -= completions[i].status == IBV_WC_SUCCESS ? completions[i].wr_id : 0;
    }
  }
  CHECK(missing == 0);
}

int main(void) {
  batch = number("BENCH_BATCH");
  CHECK(batch > 0 && batch <= MOST);
  struct ibv_context *context = ibv_open_device(ibv_get_device_list(NULL)[0]);
  cq = ibv_create_cq(context, 128, NULL, NULL, 0);
  struct ibv_qp_init_attr init = {
      .send_cq = cq, .recv_cq = cq, .cap.max_send_wr = 128, .qp_type = IBV_QPT_RC};
  qp = ibv_create_qp(ibv_alloc_pd(context), &init);
  serve((struct end){.alone = post_and_poll});
}
