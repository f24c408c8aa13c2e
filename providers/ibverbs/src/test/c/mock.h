/*
 * A stand-in for libibverbs whose devices move no data. It has the habits of NIC drivers that the
 * kernel's software devices lack. It takes no lock, so a queue has one caller at a time.
 */
#include <errno.h>
#include <infiniband/verbs.h>
#include <stdbool.h>
#include <stdlib.h>

#define RING 4096

enum driver { MLX5, EFA, LOCKED, IRDMA, IRDMA_IWARP, ERDMA, MANA, HNS, BNXT_RE };

struct entry {
  struct ibv_wc wc;
  struct mock_qp *owner;
  /* Polling it frees the send slots below this. */
  unsigned frees;
};

struct mock_cq {
  struct ibv_cq_ex ex;
  struct entry *current;
  unsigned head, tail;
  struct mock_qp *flushing, *stalled;
  bool armed, polling;
  struct entry entries[RING];
};

struct request {
  uint64_t id;
  uint32_t length, immediate;
  bool signalled, with_immediate;
};

struct mock_qp {
  struct ibv_qp qp;
  struct ibv_qp_attr attributes;
  enum driver driver;
  bool copies_in_poll, used;
  int groups;
  unsigned depth, inline_bytes, posted, finished, freed, receives_posted, receives_finished;
  struct request sends[RING];
  uint64_t receives[RING];
};

struct mock_channel {
  struct ibv_comp_channel channel;
  int write_end;
};

/* Tests set these. */
extern int mock_stalled;      /* sends stay outstanding until a post or a poll finds this clear */
extern int mock_accepted;     /* how many more sends are taken, or -1 for all */
extern int mock_busy_polls;   /* start_poll gives EBUSY this many times */
extern int mock_next_error;   /* what next_poll gives once in place of an entry */
extern int mock_slow_flush;   /* the error state flushes nothing until a poll finds this clear */
extern int mock_send_status;  /* the status of the next send, which then enters the error state */
/* Tests read these. */
extern int mock_posts, mock_polls, mock_misuses;
extern int mock_requests, mock_signals;    /* how many sends were taken, and how many signalled */
extern int mock_last_flags, mock_last_address;  /* of the last send; the address's lower half */

extern int mock_read_bytes;                     /* the length that the last read went out with */

enum driver mock_driver(struct ibv_context *context);
bool mock_is_efa(struct ibv_context *context);
struct ibv_context *mock_open(enum driver driver);
void mock_raise_removal(struct ibv_context *context);
void mock_add_queue_operations(struct ibv_context_ops *operations);
void mock_add_extended_poll(struct ibv_cq_ex *cq, uint64_t fields);
void mock_flush(struct mock_qp *qp);
void mock_erase(struct mock_qp *qp);
