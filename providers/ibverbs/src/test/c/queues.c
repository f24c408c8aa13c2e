/* Posting and polling. A send takes the next receive of its own queue pair, if there is one. */
#include <unistd.h>

#include "mock.h"

int mock_stalled, mock_accepted = -1, mock_busy_polls, mock_next_error;
int mock_slow_flush, mock_send_status;
int mock_posts, mock_polls, mock_misuses;
int mock_requests, mock_signals, mock_last_flags, mock_last_address, mock_read_bytes;

static struct ibv_wc *add(struct ibv_cq *to, struct mock_qp *qp, uint64_t id, unsigned frees) {
  struct mock_cq *cq = (struct mock_cq *)to;
  struct entry *entry = &cq->entries[cq->tail++ % RING];
  mock_misuses += cq->tail - cq->head > (unsigned)to->cqe;
  *entry = (struct entry){{.wr_id = id, .qp_num = qp->qp.qp_num}, qp, frees};
  if (cq->armed) {
    cq->armed = false;
    mock_misuses += write(((struct mock_channel *)to->channel)->write_end, &to, sizeof to) < 0;
  }
  return &entry->wc;
}

/* Only the id, the status and the queue pair of a failure mean anything. */
static void fail(struct ibv_wc *wc) {
  wc->status = IBV_WC_WR_FLUSH_ERR;
  wc->opcode = 0xDD;
  wc->byte_len = wc->wc_flags = ~0u;
}

static void run(struct mock_qp *qp) {
  while (qp->finished != qp->posted && qp->qp.state != IBV_QPS_ERR) {
    struct request *send = &qp->sends[qp->finished++ % RING];
    if (mock_send_status) {
      add(qp->qp.send_cq, qp, send->id, qp->finished)->status = mock_send_status;
      mock_send_status = 0;
      qp->qp.state = IBV_QPS_ERR;
      if (qp->receives_finished != qp->receives_posted) {
        fail(add(qp->qp.recv_cq, qp, qp->receives[qp->receives_finished++ % RING], 0));
      }
      return;
    }
    if (qp->receives_finished != qp->receives_posted) {
      struct ibv_wc *wc = add(qp->qp.recv_cq, qp, qp->receives[qp->receives_finished++ % RING], 0);
      /* The poll would write a short message to the receive's address, mapped or not. */
      mock_misuses += qp->copies_in_poll && send->length <= 32;
      wc->opcode = IBV_WC_RECV;
      wc->byte_len = send->length;
      wc->imm_data = send->immediate;
      wc->wc_flags = send->with_immediate ? IBV_WC_WITH_IMM : 0;
      wc->src_qp = qp->qp.qp_num;
      wc->slid = 0x1234;
      wc->sl = 5;
      wc->dlid_path_bits = 6;
    }
    if (send->signalled) {
      add(qp->qp.send_cq, qp, send->id, qp->finished);
    }
  }
}

void mock_flush(struct mock_qp *qp) {
  ((struct mock_cq *)qp->qp.send_cq)->flushing = mock_slow_flush ? qp : NULL;
  if (mock_slow_flush) {
    return;
  }
  while (qp->finished != qp->posted) {
    uint64_t id = qp->sends[qp->finished++ % RING].id;
    fail(add(qp->qp.send_cq, qp, id, qp->finished));
  }
  while (qp->receives_finished != qp->receives_posted) {
    fail(add(qp->qp.recv_cq, qp, qp->receives[qp->receives_finished++ % RING], 0));
  }
}

static void erase_from(struct mock_cq *cq, struct mock_qp *qp) {
  unsigned kept = cq->head;
  for (unsigned i = cq->head; i != cq->tail; i++) {
    if (cq->entries[i % RING].owner != qp) {
      cq->entries[kept++ % RING] = cq->entries[i % RING];
    }
  }
  cq->tail = kept;
}

/* As mlx4 and mlx5 do on a reset or a destroy. */
void mock_erase(struct mock_qp *qp) {
  ((struct mock_cq *)qp->qp.send_cq)->flushing = NULL;
  ((struct mock_cq *)qp->qp.send_cq)->stalled = NULL;
  erase_from((struct mock_cq *)qp->qp.send_cq, qp);
  erase_from((struct mock_cq *)qp->qp.recv_cq, qp);
  qp->freed = qp->finished = qp->posted;
  qp->receives_finished = qp->receives_posted;
}

static int refusal(struct mock_qp *qp, struct ibv_send_wr *wr) {
  unsigned flags = wr->send_flags;
  if (qp->posted - qp->freed == qp->depth ||
      (flags & IBV_SEND_INLINE && wr->sg_list->length > qp->inline_bytes)) {
    return ENOMEM;
  }
  if (qp->driver == MANA && qp->qp.state != IBV_QPS_RTS) {
    return EINVAL;
  }
  if (qp->driver == EFA && (flags & ~IBV_SEND_INLINE) != IBV_SEND_SIGNALED) {
    return EINVAL;
  }
  if (mock_accepted == 0) {
    return EINVAL;
  }
  mock_accepted -= mock_accepted > 0;
  return 0;
}

static int post_send(struct ibv_qp *to, struct ibv_send_wr *wr, struct ibv_send_wr **bad) {
  struct mock_qp *qp = (struct mock_qp *)to;
  int error = 0;
  mock_posts++;
  for (; wr && !(error = refusal(qp, wr)); wr = wr->next) {
    mock_requests++;
    mock_signals += !!(wr->send_flags & IBV_SEND_SIGNALED);
    mock_last_flags = wr->send_flags;
    mock_last_address = wr->num_sge ? wr->sg_list->addr : 0;
    /* MANA would take the address for one in a region. */
    mock_misuses += qp->driver == MANA && wr->send_flags & IBV_SEND_INLINE;
    if (wr->opcode == IBV_WR_RDMA_READ) {
      mock_read_bytes = wr->num_sge || qp->driver == ERDMA ? wr->sg_list->length : 0;
    }
    qp->sends[qp->posted++ % RING] = (struct request){
        wr->wr_id, wr->num_sge ? wr->sg_list->length : 0, wr->imm_data,
        wr->send_flags & IBV_SEND_SIGNALED, wr->opcode == IBV_WR_SEND_WITH_IMM};
  }
  if (error) {
    *bad = wr;
  }
  if (qp->qp.state == IBV_QPS_ERR) {
    mock_flush(qp);
  } else if (mock_stalled) {
    ((struct mock_cq *)to->send_cq)->stalled = qp;
  } else {
    run(qp);
  }
  return error;
}

static int post_recv(struct ibv_qp *to, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad) {
  struct mock_qp *qp = (struct mock_qp *)to;
  for (; wr; wr = wr->next) {
    qp->receives[qp->receives_posted++ % RING] = wr->wr_id;
  }
  return 0;
}

static struct entry *take(struct mock_cq *cq) {
  if (cq->head == cq->tail) {
    return NULL;
  }
  struct entry *entry = &cq->entries[cq->head++ % RING];
  if (entry->frees) {
    entry->owner->freed = entry->frees;
  }
  return entry;
}

static int poll_cq(struct ibv_cq *cq, int most, struct ibv_wc *into) {
  int count = 0;
  mock_polls++;
  if (((struct mock_cq *)cq)->flushing) {
    mock_flush(((struct mock_cq *)cq)->flushing);
  }
  if (((struct mock_cq *)cq)->stalled && !mock_stalled) {
    run(((struct mock_cq *)cq)->stalled);
  }
  for (struct entry *entry; count < most && (entry = take((struct mock_cq *)cq));) {
    into[count++] = entry->wc;
  }
  return count;
}

static int req_notify_cq(struct ibv_cq *cq, int solicited_only) {
  if (solicited_only && mock_is_efa(cq->context)) {
    return EOPNOTSUPP;
  }
  ((struct mock_cq *)cq)->armed = true;
  return 0;
}

void mock_add_queue_operations(struct ibv_context_ops *operations) {
  operations->post_send = post_send;
  operations->post_recv = post_recv;
  operations->poll_cq = poll_cq;
  operations->req_notify_cq = req_notify_cq;
}

static int advance(struct mock_cq *cq) {
  if (!(cq->current = take(cq))) {
    return ENOENT;
  }
  cq->ex.wr_id = cq->current->wc.wr_id;
  cq->ex.status = cq->current->wc.status;
  return 0;
}

static int start_poll(struct ibv_cq_ex *ex, struct ibv_poll_cq_attr *attributes) {
  struct mock_cq *cq = (struct mock_cq *)ex;
  mock_misuses += cq->polling || attributes->comp_mask;
  /* mlx5 does this while the kernel updates the page that it reads the clock from. */
  if (cq->head != cq->tail && mock_busy_polls > 0) {
    mock_busy_polls--;
    return EBUSY;
  }
  int error = advance(cq);
  cq->polling = !error;
  return error;
}

static int next_poll(struct ibv_cq_ex *ex) {
  struct mock_cq *cq = (struct mock_cq *)ex;
  int error = mock_next_error;
  mock_next_error = 0;
  mock_misuses += !cq->polling;
  return error ? error : advance(cq);
}

static void end_poll(struct ibv_cq_ex *ex) {
  struct mock_cq *cq = (struct mock_cq *)ex;
  mock_misuses += !cq->polling;
  cq->polling = false;
}

#define READER(type, name, value)                                 \
  static type read_##name(struct ibv_cq_ex *ex) {                 \
    struct ibv_wc *wc = &((struct mock_cq *)ex)->current->wc;     \
    return value;                                                 \
  }
READER(enum ibv_wc_opcode, opcode, wc->opcode)
READER(uint32_t, vendor_err, wc->vendor_err)
READER(unsigned, wc_flags, wc->wc_flags)
READER(uint32_t, byte_len, wc->byte_len)
READER(__be32, imm_data, wc->imm_data)
READER(uint32_t, qp_num, wc->qp_num)
READER(uint32_t, src_qp, wc->src_qp)
READER(uint32_t, slid, wc->slid)
READER(uint8_t, sl, wc->sl)
READER(uint8_t, dlid_path_bits, wc->dlid_path_bits)
/* Both clocks count the entries that the queue has had, from far above 32 bits. */
READER(uint64_t, completion_ts, ((void)wc, (1ull << 40) + ((struct mock_cq *)ex)->head))
READER(uint64_t, completion_wallclock_ns, ((void)wc, (1ull << 60) + ((struct mock_cq *)ex)->head))

/* As in mlx5, a field that was not asked for has no function. */
void mock_add_extended_poll(struct ibv_cq_ex *cq, uint64_t fields) {
  cq->start_poll = start_poll;
  cq->next_poll = next_poll;
  cq->end_poll = end_poll;
  cq->read_opcode = read_opcode;
  cq->read_vendor_err = read_vendor_err;
  cq->read_wc_flags = read_wc_flags;
#define IF_ASKED(bit, name) cq->read_##name = fields & IBV_WC_EX_WITH_##bit ? read_##name : NULL
  IF_ASKED(BYTE_LEN, byte_len);
  IF_ASKED(IMM, imm_data);
  IF_ASKED(QP_NUM, qp_num);
  IF_ASKED(SRC_QP, src_qp);
  IF_ASKED(SLID, slid);
  IF_ASKED(SL, sl);
  IF_ASKED(DLID_PATH_BITS, dlid_path_bits);
  IF_ASKED(COMPLETION_TIMESTAMP, completion_ts);
  IF_ASKED(COMPLETION_TIMESTAMP_WALLCLOCK, completion_wallclock_ns);
}
