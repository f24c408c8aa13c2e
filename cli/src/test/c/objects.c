/* Making, querying and destroying the objects of libibverbs, and their events. */
#include "cases.h"

static volatile int destroyed;

static void *destroy_queue(void *cq) {
  OK(ibv_destroy_cq(cq));
  destroyed = 1;
  return NULL;
}

CASE(what_is_in_use_cannot_be_destroyed) {
  connect_ends();
  EQUAL(ibv_dealloc_pd(client.pd), EBUSY);
  EQUAL(ibv_destroy_cq(client.cq), EBUSY);
  EQUAL(ibv_destroy_comp_channel(client.channel), EBUSY);
  EQUAL(client.channel->refcnt, 1);
  exchange();
  close_ends();
}

CASE(closing_a_context_frees_what_is_left) {
  struct ibv_context *context = open_first_device();
  struct ibv_pd *pd = MADE(ibv_alloc_pd(context));
  struct ibv_comp_channel *channel = MADE(ibv_create_comp_channel(context));
  struct ibv_cq *cq = MADE(ibv_create_cq(context, 1, NULL, channel, 0));
  int descriptor = channel->fd;
  MADE(ibv_create_qp(pd, &(struct ibv_qp_init_attr){.send_cq = cq, .recv_cq = cq, .qp_type = IBV_QPT_RC}));
  struct ibv_mr *mr = MADE(ibv_reg_mr(pd, &descriptor, sizeof descriptor, 0));
  OK(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_PD, MADE(ibv_alloc_pd(context)), NULL, 0, 0));
  OK(ibv_close_device(context));
  FAILS(fcntl(descriptor, F_GETFD), -1, EBADF);
  EQUAL(ibv_dealloc_pd(pd), ENOENT);
}

CASE(registering_checks_the_rights_and_the_pages) {
  struct ibv_context *context = open_first_device();
  struct ibv_pd *pd = MADE(ibv_alloc_pd(context));
  long page = getpagesize();
  char *pages = mmap(NULL, 2 * page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  OK(munmap(pages + page, page));
  FAILS(ibv_reg_mr(pd, pages, page + 1, 0), 0, EFAULT);
  FAILS(ibv_reg_mr(pd, pages, page, IBV_ACCESS_LOCAL_WRITE), 0, EFAULT);
  FAILS(ibv_reg_mr(pd, pages, page, IBV_ACCESS_REMOTE_WRITE), 0, EINVAL);
  struct ibv_mr *mr = MADE(ibv_reg_mr(pd, pages + 1, page - 1, IBV_ACCESS_REMOTE_READ | IBV_ACCESS_RELAXED_ORDERING));
  TRUE(mr->addr == pages + 1 && mr->length == (size_t)page - 1 && mr->pd == pd && mr->context == context);
  OK(ibv_dereg_mr(mr));
  OK(ibv_dealloc_pd(pd));
  OK(ibv_close_device(context));
}

CASE(stack_and_mapped_memory_carry_data_at_any_address) {
  char stack[64] = "from the stack";
  int file = memfd_create("data", 0);
  OK(ftruncate(file, 4096));
  char *mapped = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  connect_ends();
  struct ibv_mr *source = MADE(ibv_reg_mr_iova(client.pd, stack, sizeof stack, (uintptr_t)stack % 4096, 0));
  struct ibv_mr *target = MADE(ibv_reg_mr_iova(server.pd, mapped, 4096, 1L << 40, ALL_RIGHTS));
  struct ibv_sge from = {(uintptr_t)stack % 4096 + 5, 10, source->lkey};
  struct ibv_send_wr write = request(&client, 3, IBV_WR_RDMA_WRITE, &from);
  write.wr.rdma.remote_addr = (1L << 40) + 7;
  write.wr.rdma.rkey = target->rkey;
  OK(post(&client, write));
  completion(client.cq, 3, IBV_WC_SUCCESS);
  exchange();
  OK(strcmp(mapped + 7, "the stack"));
  OK(ibv_dereg_mr(source));
  OK(ibv_dereg_mr(target));
  close_ends();
}

CASE(registering_again_changes_the_rights_or_nothing) {
  connect_ends();
  struct ibv_sge from = buffer(&client, 0, 8);
  FAILS(ibv_rereg_mr(server.mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, IBV_ACCESS_REMOTE_WRITE), IBV_REREG_MR_ERR_INPUT, EINVAL);
  exchange();
  OK(ibv_rereg_mr(server.mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, IBV_ACCESS_LOCAL_WRITE));
  exchange();
  OK(post(&client, request(&client, 3, IBV_WR_RDMA_READ, &from)));
  completion(client.cq, 3, IBV_WC_REM_ACCESS_ERR);
  close_ends();
}

CASE(an_illegal_move_changes_nothing) {
  struct ibv_context *context = open_first_device();
  struct ibv_pd *pd = MADE(ibv_alloc_pd(context));
  struct ibv_cq *cq = MADE(ibv_create_cq(context, 1, NULL, NULL, 0));
  struct ibv_qp_init_attr init = {&init, cq, cq, NULL, {3, 5, 1, 2, 0}, IBV_QPT_RC, 1}, found;
  struct ibv_qp *qp = MADE(ibv_create_qp(pd, &init));
  struct ibv_qp_attr attributes = {.qp_state = IBV_QPS_INIT, .port_num = 1, .qp_access_flags = IBV_ACCESS_REMOTE_READ};
  OK(ibv_modify_qp(qp, &attributes, IBV_QP_STATE | IBV_QP_PORT | IBV_QP_PKEY_INDEX | IBV_QP_ACCESS_FLAGS));
  attributes.qp_state = IBV_QPS_RTS;
  EQUAL(ibv_modify_qp(qp, &attributes, IBV_QP_STATE), EINVAL);
  OK(ibv_query_qp(qp, &attributes, IBV_QP_STATE | IBV_QP_CAP | IBV_QP_ACCESS_FLAGS, &found));
  TRUE(qp->state == IBV_QPS_INIT && attributes.qp_state == IBV_QPS_INIT);
  EQUAL(attributes.qp_access_flags, IBV_ACCESS_REMOTE_READ);
  TRUE(found.qp_context == &init && found.send_cq == cq && found.sq_sig_all && found.qp_type == IBV_QPT_RC);
  OK(memcmp(&attributes.cap, &init.cap, sizeof init.cap));
  OK(ibv_close_device(context));
}

CASE(a_channel_is_readable_while_it_has_an_event) {
  struct ibv_cq *cq;
  void *context;
  pthread_t destroyer;
  connect_ends();
  OK(fcntl(server.channel->fd, F_SETFL, O_NONBLOCK));
  exchange();
  FAILS(ibv_get_cq_event(server.channel, &cq, &context), -1, EAGAIN);
  OK(ibv_req_notify_cq(server.cq, 1));
  exchange();
  TRUE(!becomes_readable(server.channel->fd, 50));
  OK(ibv_req_notify_cq(server.cq, 0));
  exchange();
  TRUE(becomes_readable(server.channel->fd, PATIENCE_MS));
  OK(ibv_get_cq_event(server.channel, &cq, &context));
  TRUE(cq == server.cq && context == &server && !becomes_readable(server.channel->fd, 0));

  /* Destroying waits for the acknowledgement, and takes unread events along. */
  OK(ibv_req_notify_cq(server.cq, 0));
  exchange();
  TRUE(becomes_readable(server.channel->fd, PATIENCE_MS));
  rdma_destroy_qp(server.id);
  OK(pthread_create(&destroyer, NULL, destroy_queue, cq));
  usleep(100000);
  TRUE(!destroyed);
  ibv_ack_cq_events(cq, 1);
  OK(pthread_join(destroyer, NULL));
  FAILS(ibv_get_cq_event(server.channel, &cq, &context), -1, EAGAIN);
  server.cq = NULL;
  close_ends();
}

CASE(a_shared_queue_raises_its_limit_once) {
  struct ibv_context **contexts = MADE(rdma_get_devices(NULL)), *context = contexts[0];
  struct ibv_pd *pd = MADE(ibv_alloc_pd(context));
  struct ibv_srq_init_attr init = {&init, {4, 1, 0}};
  struct ibv_async_event event;
  struct ibv_recv_wr *bad;
  shape.srq = MADE(ibv_create_srq(pd, &init));
  connect_ends();
  struct ibv_recv_wr second = {.wr_id = 2}, first = {.wr_id = 1, .next = &second};
  EQUAL(ibv_post_recv(server.qp, &first, &bad), EINVAL);
  OK(ibv_post_srq_recv(shape.srq, &first, &bad));
  EQUAL(ibv_modify_srq(shape.srq, &(struct ibv_srq_attr){.srq_limit = 1000}, IBV_SRQ_LIMIT), EINVAL);
  OK(ibv_modify_srq(shape.srq, &(struct ibv_srq_attr){.srq_limit = 2}, IBV_SRQ_LIMIT));
  OK(post(&client, request(&client, 3, IBV_WR_SEND, NULL)));
  EQUAL(completion(server.cq, 1, IBV_WC_SUCCESS).qp_num, server.qp->qp_num);
  TRUE(becomes_readable(context->async_fd, PATIENCE_MS));
  OK(ibv_get_async_event(context, &event));
  TRUE(event.event_type == IBV_EVENT_SRQ_LIMIT_REACHED && event.element.srq == shape.srq);
  ibv_ack_async_event(&event);
  OK(ibv_query_srq(shape.srq, &init.attr));
  EQUAL(init.attr.srq_limit, 0);
  EQUAL(ibv_destroy_srq(shape.srq), EBUSY);
  close_ends();
  OK(ibv_destroy_srq(shape.srq));
  OK(ibv_dealloc_pd(pd));
  TRUE(!becomes_readable(context->async_fd, 0));
  rdma_free_devices(contexts);
}

CASE(what_no_device_has_is_not_supported) {
  struct ibv_context *context = open_first_device();
  struct ibv_pd *pd = MADE(ibv_alloc_pd(context));
  struct ibv_cq *cq = MADE(ibv_create_cq(context, 1, NULL, NULL, 0));
  FAILS(ibv_open_xrcd(context, &(struct ibv_xrcd_init_attr){0}), 0, EOPNOTSUPP);
  FAILS(ibv_alloc_dm(context, &(struct ibv_alloc_dm_attr){0}), 0, EOPNOTSUPP);
  FAILS(ibv_import_pd(context, 0), 0, EOPNOTSUPP);
  FAILS(ibv_reg_dmabuf_mr(pd, 0, 1, 0, 0, 0), 0, EOPNOTSUPP);
  FAILS(ibv_create_cq_ex(context, &(struct ibv_cq_init_attr_ex){.cqe = 1, .wc_flags = IBV_WC_EX_WITH_CVLAN}), 0, EOPNOTSUPP);
  FAILS(ibv_create_qp(pd, &(struct ibv_qp_init_attr){.send_cq = cq, .recv_cq = cq, .qp_type = IBV_QPT_RAW_PACKET}), 0, EOPNOTSUPP);
  EQUAL(ibv_modify_cq(cq, &(struct ibv_modify_cq_attr){0}), EOPNOTSUPP);
  OK(strcmp(ibv_wc_status_str(IBV_WC_SUCCESS), "success"));
  EQUAL(ibv_rate_to_mult(IBV_RATE_10_GBPS), 4);
  OK(ibv_close_device(context));
}
