/* Copied under the name of each driver's library, to poll for that driver's mock. */
#include <infiniband/verbs.h>

int (*inner_poll)(struct ibv_cq *, int, struct ibv_wc *);

int outer_poll(struct ibv_cq *cq, int most, struct ibv_wc *into) {
  return inner_poll(cq, most, into);
}
