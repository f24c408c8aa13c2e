/* librdmacm. */
#include "cases.h"

#include <netdb.h>

static int finished;

static void *destroy_id(void *id) {
  OK(rdma_destroy_id(id));
  __atomic_store_n(&finished, 1, __ATOMIC_SEQ_CST);
  return NULL;
}

static struct rdma_cm_id *begin(enum rdma_port_space space) {
  server.events = MADE(rdma_create_event_channel());
  client.events = MADE(rdma_create_event_channel());
  struct rdma_cm_id *listener = listen_on(server.events, space);
  client.id = resolve(client.events, space, port_of(listener));
  return listener;
}

CASE(private_data_and_depths_reach_the_peer) {
  struct rdma_cm_id *listener = begin(RDMA_PS_TCP);
  equip(&client);
  EQUAL(client.qp->state, IBV_QPS_INIT);
  FAILS(rdma_connect(client.id, &(struct rdma_conn_param){.initiator_depth = 254}), -1, EINVAL);
  OK(rdma_connect(client.id, &(struct rdma_conn_param){"hello", 6, 3, 2, 0, 7, 7, 0, 0}));
  struct rdma_cm_event *event = next_event(server.events, RDMA_CM_EVENT_CONNECT_REQUEST);
  TRUE(event->listen_id == listener && event->id->context == &server && event->id->verbs == listener->verbs);
  OK(strcmp(event->param.conn.private_data, "hello"));
  TRUE(event->param.conn.initiator_depth == 3 && event->param.conn.responder_resources == 2);
  server.id = event->id;
  equip(&server);
  OK(rdma_accept(server.id, &(struct rdma_conn_param){"welcome", 8, 2, 1, 0, 0, 7, 0, 0}));
  OK(rdma_ack_cm_event(event));
  event = next_event(client.events, RDMA_CM_EVENT_ESTABLISHED);
  OK(strcmp(event->param.conn.private_data, "welcome"));
  OK(rdma_ack_cm_event(event));
  skip_event(server.events, RDMA_CM_EVENT_ESTABLISHED);
  EQUAL(rdma_get_dst_port(server.id), rdma_get_src_port(client.id));
  EQUAL(rdma_get_dst_port(client.id), rdma_get_src_port(listener));
  exchange();

  receive(&client, 4, buffer(&client, 0, 8));
  OK(rdma_disconnect(client.id));
  skip_event(server.events, RDMA_CM_EVENT_DISCONNECTED);
  OK(rdma_disconnect(server.id));
  skip_event(client.events, RDMA_CM_EVENT_DISCONNECTED);
  completion(client.cq, 4, IBV_WC_WR_FLUSH_ERR);
  if (!is_iwarp(client.context)) skip_event(client.events, RDMA_CM_EVENT_TIMEWAIT_EXIT);
  OK(rdma_destroy_id(listener));
  close_ends();
}

static void expect_rejection(int status, const char *data) {
  struct rdma_cm_event *event = next_event(client.events, RDMA_CM_EVENT_REJECTED);
  EQUAL(event->status, is_iwarp(client.context) ? -ECONNREFUSED : status);
  if (data) OK(strcmp(event->param.conn.private_data, data));
  OK(rdma_ack_cm_event(event));
  completion(client.cq, 1, IBV_WC_WR_FLUSH_ERR);
  close_end(&client);
  rdma_destroy_event_channel(server.events);
}

CASE(a_rejection_has_its_reason_and_data) {
  struct rdma_cm_id *listener = begin(RDMA_PS_TCP);
  equip(&client);
  receive(&client, 1, buffer(&client, 0, 8));
  OK(rdma_connect(client.id, NULL));
  struct rdma_cm_event *event = next_event(server.events, RDMA_CM_EVENT_CONNECT_REQUEST);
  OK(rdma_reject(event->id, "busy", 5));
  OK(rdma_destroy_id(event->id));
  OK(rdma_ack_cm_event(event));
  OK(rdma_destroy_id(listener));
  expect_rejection(28, "busy");

  OK(rdma_destroy_id(begin(RDMA_PS_TCP)));
  equip(&client);
  receive(&client, 1, buffer(&client, 0, 8));
  OK(rdma_connect(client.id, NULL));
  expect_rejection(8, NULL);
}

CASE(a_listener_may_come_a_moment_late) {
  struct rdma_cm_id *listener = begin(RDMA_PS_TCP);
  int port = port_of(listener);
  OK(rdma_destroy_id(listener));
  equip(&client);
  receive(&client, 1, buffer(&client, 0, 8));
  OK(rdma_create_id(server.events, &listener, NULL, RDMA_PS_TCP));
  OK(rdma_connect(client.id, NULL));
  usleep(30000);
  OK(rdma_bind_addr(listener, local_address(port)));
  usleep(30000);
  OK(rdma_listen(listener, 1));
  struct rdma_cm_event *event = next_event(server.events, RDMA_CM_EVENT_CONNECT_REQUEST);
  server.id = event->id;
  equip(&server);
  OK(rdma_accept(server.id, NULL));
  OK(rdma_ack_cm_event(event));
  skip_event(client.events, RDMA_CM_EVENT_ESTABLISHED);
  OK(post(&server, request(&server, 2, IBV_WR_SEND, NULL)));
  completion(client.cq, 1, IBV_WC_SUCCESS);
  OK(rdma_destroy_id(listener));
  close_ends();
}

CASE(the_server_cannot_send_before_the_client_has_read_that_it_is_connected) {
  struct rdma_cm_id *listener = begin(RDMA_PS_TCP);
  equip(&client);
  OK(rdma_connect(client.id, NULL));
  struct rdma_cm_event *event = next_event(server.events, RDMA_CM_EVENT_CONNECT_REQUEST);
  server.id = event->id;
  equip(&server);
  OK(rdma_accept(server.id, NULL));
  OK(rdma_ack_cm_event(event));
  TRUE(becomes_readable(client.events->fd, PATIENCE_MS) && !becomes_readable(server.events->fd, 100));
  skip_event(client.events, RDMA_CM_EVENT_ESTABLISHED);
  skip_event(server.events, RDMA_CM_EVENT_ESTABLISHED);
  OK(rdma_destroy_id(listener));
  close_ends();
}

static void move(struct end *end, enum ibv_qp_state state) {
  struct ibv_qp_attr attributes = {.qp_state = state};
  int mask;
  OK(rdma_init_qp_attr(end->id, &attributes, &mask));
  OK(ibv_modify_qp(end->qp, &attributes, mask));
}

CASE(a_program_may_move_its_own_queue_pairs_and_accept_half_way) {
  struct rdma_cm_id *listener = begin(RDMA_PS_TCP);
  equip(&client);
  client.id->qp = NULL;
  OK(rdma_connect(client.id, &(struct rdma_conn_param){.qp_num = client.qp->qp_num, .retry_count = 7}));
  struct rdma_cm_event *event = next_event(server.events, RDMA_CM_EVENT_CONNECT_REQUEST);
  server.id = event->id;
  equip(&server);
  server.id->qp = NULL;
  move(&server, IBV_QPS_RTR);
  OK(rdma_accept(server.id, &(struct rdma_conn_param){.qp_num = server.qp->qp_num}));
  OK(rdma_ack_cm_event(event));
  skip_event(client.events, RDMA_CM_EVENT_CONNECT_RESPONSE);
  move(&client, IBV_QPS_RTR);
  move(&client, IBV_QPS_RTS);
  OK(rdma_establish(client.id));
  skip_event(server.events, RDMA_CM_EVENT_ESTABLISHED);
  move(&server, IBV_QPS_RTS);
  exchange();
  receive(&client, 1, buffer(&client, 0, 8));
  OK(post(&server, request(&server, 2, IBV_WR_SEND, NULL)));
  completion(client.cq, 1, IBV_WC_SUCCESS);
  OK(ibv_destroy_qp(client.qp) || ibv_destroy_qp(server.qp) || rdma_destroy_id(listener));
  close_ends();
}

CASE(destroying_a_queue_pair_is_no_event_until_the_program_disconnects) {
  connect_ends();
  OK(ibv_destroy_qp(client.qp));
  /* The id still points to it, and something else gets its address. */
  client.id->qp = (struct ibv_qp *)client.cq;
  TRUE(is_iwarp(client.context) || !becomes_readable(client.events->fd, 50));
  OK(rdma_disconnect(client.id));
  TRUE(becomes_readable(client.events->fd, 0));
  skip_event(client.events, RDMA_CM_EVENT_DISCONNECTED);
  close_ends();
}

CASE(calls_out_of_turn_are_refused) {
  struct rdma_event_channel *channel = MADE(rdma_create_event_channel());
  struct rdma_cm_id *listener = listen_on(channel, RDMA_PS_TCP), *id;
  struct rdma_cm_event *event;
  OK(fcntl(channel->fd, F_SETFL, O_NONBLOCK));
  FAILS(rdma_get_cm_event(channel, &event), -1, EAGAIN);
  OK(rdma_create_id(channel, &id, NULL, RDMA_PS_TCP));
  FAILS(rdma_resolve_route(id, 1), -1, EINVAL);
  FAILS(rdma_connect(id, NULL), -1, EINVAL);
  FAILS(rdma_disconnect(id), -1, EINVAL);
  FAILS(rdma_bind_addr(id, local_address(port_of(listener))), -1, EADDRINUSE);
  OK(rdma_destroy_id(id));
  OK(rdma_destroy_id(listener));
  rdma_destroy_event_channel(channel);
}

CASE(events_migrate_and_destroying_waits_for_their_acknowledgement) {
  struct rdma_event_channel *first = MADE(rdma_create_event_channel()), *second = MADE(rdma_create_event_channel());
  struct rdma_cm_id *id;
  pthread_t destroyer;
  OK(rdma_create_id(first, &id, NULL, RDMA_PS_TCP));
  OK(rdma_resolve_addr(id, NULL, local_address(1), PATIENCE_MS));
  TRUE(becomes_readable(first->fd, PATIENCE_MS));
  OK(rdma_migrate_id(id, second));
  TRUE(id->channel == second && !becomes_readable(first->fd, 0));
  struct rdma_cm_event *event = next_event(second, RDMA_CM_EVENT_ADDR_RESOLVED);
  OK(pthread_create(&destroyer, NULL, destroy_id, id));
  usleep(100000);
  TRUE(!__atomic_load_n(&finished, __ATOMIC_SEQ_CST));
  OK(rdma_ack_cm_event(event));
  OK(pthread_join(destroyer, NULL));
  rdma_destroy_event_channel(first);
  rdma_destroy_event_channel(second);
}

CASE(each_version_of_ip_may_have_a_listener_on_one_port) {
  struct rdma_event_channel *channel = MADE(rdma_create_event_channel());
  struct rdma_cm_id *four, *six, *id;
  struct sockaddr_in6 address = {.sin6_family = AF_INET6};
  OK(rdma_create_id(channel, &four, NULL, RDMA_PS_TCP));
  OK(rdma_create_id(channel, &six, NULL, RDMA_PS_TCP));
  OK(rdma_set_option(six, RDMA_OPTION_ID, RDMA_OPTION_ID_AFONLY, &(int){1}, sizeof(int)));
  OK(rdma_bind_addr(six, (struct sockaddr *)&address));
  OK(rdma_bind_addr(four, (struct sockaddr *)&(struct sockaddr_in){.sin_family = AF_INET, .sin_port = rdma_get_src_port(six)}));
  OK(rdma_listen(six, 1) || rdma_listen(four, 1));
  TRUE(four->verbs == NULL);
  id = resolve(channel, RDMA_PS_TCP, port_of(four));
  OK(rdma_connect(id, &(struct rdma_conn_param){.qp_num = 5}));
  struct rdma_cm_event *event = next_event(channel, RDMA_CM_EVENT_CONNECT_REQUEST);
  struct rdma_cm_id *asked = event->id;
  TRUE(event->listen_id == four);
  /* Neither end has a queue pair, as when a program uses the manager only to meet. */
  OK(rdma_accept(asked, &(struct rdma_conn_param){.qp_num = 6}));
  OK(rdma_ack_cm_event(event));
  skip_event(channel, RDMA_CM_EVENT_CONNECT_RESPONSE);
  OK(rdma_establish(id));
  skip_event(channel, RDMA_CM_EVENT_ESTABLISHED);
  OK(rdma_destroy_id(asked) || rdma_destroy_id(id) || rdma_destroy_id(four) || rdma_destroy_id(six));
  rdma_destroy_event_channel(channel);
}

static void *serve_one(void *listener) {
  struct rdma_cm_id *id;
  struct ibv_wc done;
  char text[8];
  OK(rdma_get_request(listener, &id));
  struct ibv_mr *mr = MADE(rdma_reg_msgs(id, text, sizeof text));
  OK(rdma_post_recv(id, NULL, text, sizeof text, mr));
  OK(rdma_accept(id, NULL));
  EQUAL(rdma_get_recv_comp(id, &done), 1);
  OK(done.status || strcmp(text, "in step"));
  OK(rdma_disconnect(id));
  OK(rdma_dereg_mr(mr));
  rdma_destroy_ep(id);
  OK(rdma_get_request(listener, &id));
  OK(rdma_reject(id, NULL, 0));
  rdma_destroy_ep(id);
  return NULL;
}

CASE(synchronous_endpoints_wait_for_their_events) {
  struct rdma_addrinfo hints = {.ai_flags = RAI_PASSIVE | RAI_NUMERICHOST, .ai_port_space = RDMA_PS_TCP}, *found;
  struct ibv_qp_init_attr usual = {.cap = {1, 1, 1, 1, 8}}, init = usual;
  struct rdma_cm_id *listener, *id;
  pthread_t thread;
  char *host = inet_ntoa(((struct sockaddr_in *)local_address(0))->sin_addr);
  EQUAL(rdma_getaddrinfo("no number", "7", &hints, &found), EAI_NONAME);
  OK(rdma_getaddrinfo(host, "7471", &hints, &found));
  TRUE(found->ai_qp_type == IBV_QPT_RC && found->ai_src_len == sizeof(struct sockaddr_in) && !found->ai_dst_len);
  OK(rdma_create_ep(&listener, found, NULL, &init));
  rdma_freeaddrinfo(found);
  OK(rdma_listen(listener, 1));
  OK(pthread_create(&thread, NULL, serve_one, listener));
  hints.ai_flags = 0;
  OK(rdma_getaddrinfo(host, "7471", &hints, &found));
  OK(rdma_create_ep(&id, found, NULL, &init));
  OK(rdma_connect(id, NULL));
  EQUAL(id->event->event, RDMA_CM_EVENT_ESTABLISHED);
  OK(rdma_post_send(id, NULL, "in step", 8, NULL, IBV_SEND_INLINE));
  skip_event(id->channel, RDMA_CM_EVENT_DISCONNECTED);
  rdma_destroy_ep(id);
  init = usual;
  OK(rdma_create_ep(&id, found, NULL, &init));
  FAILS(rdma_connect(id, NULL), -1, ECONNREFUSED);
  OK(pthread_join(thread, NULL));
  rdma_destroy_ep(id);
  rdma_destroy_ep(listener);
  rdma_freeaddrinfo(found);
}
