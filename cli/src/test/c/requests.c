/* Posting and polling. */
#include "cases.h"

CASE(a_list_is_posted_up_to_its_first_bad_request) {
  struct ibv_send_wr list[DEPTH + 1], *bad = NULL;
  connect_ends();
  struct ibv_sge many[40] = {buffer(&client, 0, 8)};
  for (int i = 0; i <= DEPTH; i++) {
    list[i] = request(&client, i, IBV_WR_RDMA_WRITE, many);
    list[i].next = i < DEPTH ? &list[i + 1] : NULL;
  }
  EQUAL(ibv_post_send(client.qp, list, &bad), ENOMEM);
  EQUAL(bad - list, DEPTH);
  for (int i = 0; i < DEPTH; i++) completion(client.cq, i, IBV_WC_SUCCESS);
  list[2].num_sge = 40;
  EQUAL(ibv_post_send(client.qp, list, &bad), EINVAL);
  EQUAL(bad - list, 2);
  completion(client.cq, 0, IBV_WC_SUCCESS);
  completion(client.cq, 1, IBV_WC_SUCCESS);
  exchange();

  struct ibv_recv_wr second = {.sg_list = many, .num_sge = 40}, first = {7, &second, NULL, 0}, *refused;
  EQUAL(ibv_post_recv(server.qp, &first, &refused), EINVAL);
  TRUE(refused == &second);
  struct ibv_qp copy = *server.qp;
  TRUE(ibv_post_recv(&copy, &first, &refused) == ENOENT && refused == &first);
  OK(post(&client, request(&client, 8, IBV_WR_SEND, NULL)));
  EQUAL(completion(server.cq, 7, IBV_WC_SUCCESS).byte_len, 0);
  close_ends();
}

CASE(a_send_is_unsignalled_unless_it_says_otherwise) {
  connect_ends();
  struct ibv_sge from = buffer(&client, 0, 8);
  for (enum ibv_wr_opcode opcode = IBV_WR_RDMA_WRITE; opcode <= IBV_WR_SEND; opcode += IBV_WR_SEND) {
    struct ibv_send_wr quiet = request(&client, 9, opcode, &from);
    quiet.send_flags = 0;
    if (opcode == IBV_WR_SEND) receive(&server, 5, buffer(&server, 0, 8));
    OK(post(&client, quiet));
  }
  completion(server.cq, 5, IBV_WC_SUCCESS);
  exchange();
  close_ends();
  shape.sq_sig_all = 1;
  connect_ends();
  struct ibv_send_wr write = request(&client, 9, IBV_WR_RDMA_WRITE, NULL);
  write.send_flags = 0;
  OK(post(&client, write));
  EQUAL(completion(client.cq, 9, IBV_WC_SUCCESS).opcode, IBV_WC_RDMA_WRITE);
  close_ends();
}

CASE(inline_data_needs_no_key_and_is_gathered_and_scattered) {
  char text[2000] = "abcdefgh";
  struct ibv_recv_wr *bad;
  connect_ends();
  struct ibv_sge from[] = {{(uintptr_t)text + 4, 4, 0}, {(uintptr_t)text, 4, 0}};
  struct ibv_sge to[] = {buffer(&server, 100, 3), buffer(&server, 0, 64)};
  struct ibv_send_wr send = request(&client, 2, IBV_WR_SEND, from);
  send.num_sge = 2;
  send.send_flags |= IBV_SEND_INLINE;
  OK(ibv_post_recv(server.qp, &(struct ibv_recv_wr){1, NULL, to, 2}, &bad));
  OK(post(&client, send));
  memset(text, 0, 8);
  struct ibv_wc done = completion(server.cq, 1, IBV_WC_SUCCESS);
  TRUE(done.opcode == IBV_WC_RECV && done.byte_len == 8 && !(done.wc_flags & IBV_WC_WITH_IMM));
  OK(strcmp(server.memory + 100, "efg") || strcmp(server.memory, "habcd"));
  from[1].length = sizeof text;
  EQUAL(post(&client, send), EINVAL);
  close_ends();
}

CASE(an_immediate_keeps_its_bytes_and_atomics_their_operands) {
  connect_ends();
  struct ibv_sge word = buffer(&client, 0, 8);
  struct ibv_send_wr next = request(&client, 2, IBV_WR_RDMA_WRITE_WITH_IMM, &word);
  next.imm_data = htonl(0x01020304);
  *(long *)client.memory = 40;
  receive(&server, 1, buffer(&server, 64, 8));
  OK(post(&client, next));
  struct ibv_wc done = completion(server.cq, 1, IBV_WC_SUCCESS);
  TRUE(done.opcode == IBV_WC_RECV_RDMA_WITH_IMM && (done.wc_flags & IBV_WC_WITH_IMM));
  EQUAL(ntohl(done.imm_data), 0x01020304);
  completion(client.cq, 2, IBV_WC_SUCCESS);
  next = request(&client, 3, IBV_WR_ATOMIC_FETCH_AND_ADD, &word);
  next.wr.atomic.compare_add = 2;
  OK(post(&client, next));
  EQUAL(completion(client.cq, 3, IBV_WC_SUCCESS).opcode, IBV_WC_FETCH_ADD);
  next.opcode = IBV_WR_ATOMIC_CMP_AND_SWP;
  next.wr.atomic.compare_add = 42;
  next.wr.atomic.swap = 7;
  OK(post(&client, next));
  EQUAL(completion(client.cq, 3, IBV_WC_SUCCESS).opcode, IBV_WC_COMP_SWAP);
  TRUE(*(long *)client.memory == 42 && *(long *)server.memory == 7);
  close_ends();
}

/* The request before it succeeds, and the one after it is flushed. */
static void fails_in_its_turn(struct ibv_send_wr bad, enum ibv_wc_status status) {
  struct ibv_qp_init_attr init;
  struct ibv_qp_attr attributes;
  bad.wr_id = 2;
  bad.send_flags = 0;
  OK(post(&client, request(&client, 1, IBV_WR_RDMA_WRITE, NULL)));
  OK(post(&client, bad));
  OK(post(&client, request(&client, 3, IBV_WR_RDMA_WRITE, NULL)));
  completion(client.cq, 1, IBV_WC_SUCCESS);
  EQUAL(completion(client.cq, 2, status).qp_num, client.qp->qp_num);
  completion(client.cq, 3, IBV_WC_WR_FLUSH_ERR);
  OK(ibv_query_qp(client.qp, &attributes, IBV_QP_STATE, &init));
  EQUAL(attributes.qp_state, IBV_QPS_ERR);
  close_ends();
}

CASE(a_bad_local_buffer_completes_in_error) {
  for (int kind = 0; kind < 4; kind++) {
    connect_ends();
    struct ibv_sge bad = buffer(&client, kind == 1 ? BYTES - 4 : 0, 8);
    if (kind == 3) OK(ibv_rereg_mr(client.mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, 0));
    bad.lkey = kind == 0 ? ~bad.lkey : kind == 2 ? server.mr->lkey : client.mr->lkey;
    fails_in_its_turn(request(&client, 0, kind == 3 ? IBV_WR_RDMA_READ : IBV_WR_RDMA_WRITE, &bad), IBV_WC_LOC_PROT_ERR);
  }
}

CASE(an_atomic_of_another_size_completes_in_error) {
  connect_ends();
  struct ibv_sge half = buffer(&client, 0, 4);
  fails_in_its_turn(request(&client, 0, IBV_WR_ATOMIC_FETCH_AND_ADD, &half), IBV_WC_LOC_LEN_ERR);
}

CASE(a_bad_receive_fails_when_a_message_comes) {
  connect_ends();
  struct ibv_sge from = buffer(&client, 0, 8), bad = buffer(&server, 0, 8);
  bad.lkey++;
  receive(&server, 1, bad);
  OK(post(&client, request(&client, 2, IBV_WR_SEND, &from)));
  completion(server.cq, 1, IBV_WC_LOC_PROT_ERR);
  close_ends();
}

CASE(a_bad_remote_key_raises_an_event_at_the_peer) {
  struct ibv_async_event event;
  connect_ends();
  struct ibv_sge to = buffer(&client, 0, 8);
  struct ibv_send_wr read = request(&client, 1, IBV_WR_RDMA_READ, &to);
  read.wr.rdma.rkey ^= 0x100;
  OK(post(&client, read));
  completion(client.cq, 1, IBV_WC_REM_ACCESS_ERR);
  TRUE(becomes_readable(server.context->async_fd, PATIENCE_MS));
  OK(ibv_get_async_event(server.context, &event));
  TRUE(event.event_type == IBV_EVENT_QP_ACCESS_ERR && event.element.qp == server.qp);
  ibv_ack_async_event(&event);
  close_ends();
}

CASE(a_window_holds_its_region_and_a_bad_bind_completes_in_error) {
  connect_ends();
  struct ibv_mw *window = MADE(ibv_alloc_mw(client.pd, IBV_MW_TYPE_1));
  struct ibv_mw_bind bind = {5, IBV_SEND_SIGNALED, {client.mr, (uintptr_t)client.memory, 64, IBV_ACCESS_REMOTE_READ}};
  uint32_t key = window->rkey;
  OK(ibv_bind_mw(client.qp, window, &bind));
  EQUAL(window->rkey, ibv_inc_rkey(key));
  EQUAL(completion(client.cq, 5, IBV_WC_SUCCESS).opcode, IBV_WC_BIND_MW);
  EQUAL(ibv_dereg_mr(client.mr), EBUSY);
  exchange();
  bind.bind_info.length = BYTES + 1;
  OK(ibv_bind_mw(client.qp, window, &bind));
  completion(client.cq, 5, IBV_WC_MW_BIND_ERR);
  OK(ibv_dealloc_mw(window));
  close_ends();
}

CASE(a_destroyed_queue_pair_leaves_no_completion) {
  struct ibv_wc done;
  connect_ends();
  receive(&server, 1, buffer(&server, 0, 8));
  rdma_destroy_qp(server.id);
  EQUAL(ibv_poll_cq(server.cq, 1, &done), 0);
  close_ends();
}

CASE(a_built_batch_is_posted_whole_or_not_at_all) {
  struct ibv_context **contexts = MADE(rdma_get_devices(NULL));
  struct ibv_cq_ex *cq = MADE(ibv_create_cq_ex(
      contexts[0], &(struct ibv_cq_init_attr_ex){.cqe = DEPTH, .wc_flags = IBV_WC_EX_WITH_QP_NUM | IBV_WC_EX_WITH_COMPLETION_TIMESTAMP}));
  struct ibv_values_ex before = {.comp_mask = IBV_VALUES_MASK_RAW_CLOCK};
  struct ibv_poll_cq_attr plain = {0};
  char big[2000] = "0123456789";
  shape.send_cq = ibv_cq_ex_to_cq(cq);
  shape.comp_mask = IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
  shape.send_ops_flags = IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_ATOMIC_WRITE;
  connect_ends();
  OK(ibv_query_rt_values_ex(contexts[0], &before));
  struct ibv_qp_ex *qp = MADE(ibv_qp_to_qp_ex(client.qp));
  for (int round = 0; round < 3; round++) {
    ibv_wr_start(qp);
    qp->wr_id = round;
    qp->wr_flags = IBV_SEND_SIGNALED;
    ibv_wr_atomic_write(qp, server.mr->rkey, (uintptr_t)server.memory + 64 * round + 64, "8 bytes");
    ibv_wr_rdma_write(qp, server.mr->rkey, (uintptr_t)server.memory + 32);
    ibv_wr_set_inline_data_list(qp, 2, (struct ibv_data_buf[]){{big + 5, 5}, {big, round == 1 ? sizeof big : 2}});
    if (round == 0) ibv_wr_abort(qp);
    else EQUAL(ibv_wr_complete(qp), round == 1 ? EINVAL : 0);
  }
  for (int i = 0; i < 2; i++) {
    while (ibv_start_poll(cq, &plain) == ENOENT) sched_yield();
    TRUE(cq->wr_id == 2 && cq->status == IBV_WC_SUCCESS && ibv_wc_read_qp_num(cq) == client.qp->qp_num);
    EQUAL(ibv_wc_read_opcode(cq), i == 0 ? IBV_WC_ATOMIC_WRITE : IBV_WC_RDMA_WRITE);
    TRUE((ibv_wc_read_completion_ts(cq) / 1000000000 - before.raw_clock.tv_sec) < PATIENCE_MS / 1000);
    if (i == 1) EQUAL(ibv_next_poll(cq), ENOENT);
    ibv_end_poll(cq);
  }
  receive(&server, 1, buffer(&server, 0, 8));
  OK(post(&client, request(&client, 3, IBV_WR_SEND, NULL)));
  completion(server.cq, 1, IBV_WC_SUCCESS);
  OK(strcmp(server.memory + 32, "5678901") || server.memory[64] || server.memory[128] || strcmp(server.memory + 192, "8 bytes"));
  close_ends();
  OK(ibv_destroy_cq(ibv_cq_ex_to_cq(cq)));
  rdma_free_devices(contexts);
}
