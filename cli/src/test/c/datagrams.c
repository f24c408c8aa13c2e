/* Datagrams, on the devices that have them. */
#include "cases.h"

static struct ibv_send_wr datagram(struct end *from, struct ibv_sge *data, struct ibv_ah *ah, uint32_t number) {
  struct ibv_send_wr send = request(from, 2, IBV_WR_SEND, data);
  send.wr.ud.ah = ah;
  send.wr.ud.remote_qpn = number;
  send.wr.ud.remote_qkey = RDMA_UDP_QKEY;
  return send;
}

CASE(a_look_up_finds_the_peer_and_a_header_the_way_back) {
  shape.qp_type = IBV_QPT_UD;
  server.events = MADE(rdma_create_event_channel());
  client.events = MADE(rdma_create_event_channel());
  struct rdma_cm_id *listener = listen_on(server.events, RDMA_PS_UDP);
  client.id = resolve(client.events, RDMA_PS_UDP, port_of(listener));
  equip(&client);
  OK(rdma_connect(client.id, NULL));
  struct rdma_cm_event *event = next_event(server.events, RDMA_CM_EVENT_CONNECT_REQUEST);
  server.id = event->id;
  equip(&server);
  receive(&server, 1, buffer(&server, 0, 64));
  OK(rdma_accept(server.id, &(struct rdma_conn_param){0}));
  OK(rdma_ack_cm_event(event));
  event = next_event(client.events, RDMA_CM_EVENT_ESTABLISHED);
  TRUE(event->param.ud.qp_num == server.qp->qp_num && event->param.ud.qkey == RDMA_UDP_QKEY);
  struct ibv_ah *there = MADE(ibv_create_ah(client.pd, &event->param.ud.ah_attr));
  OK(rdma_ack_cm_event(event));

  struct ibv_sge data = buffer(&client, 0, 8);
  receive(&client, 1, buffer(&client, 64, 64));
  OK(post(&client, datagram(&client, &data, there, server.qp->qp_num)));
  completion(client.cq, 2, IBV_WC_SUCCESS);
  struct ibv_wc got = completion(server.cq, 1, IBV_WC_SUCCESS);
  TRUE(got.byte_len == 48 && got.src_qp == client.qp->qp_num && (got.wc_flags & IBV_WC_GRH));
  struct ibv_ah *back = MADE(ibv_create_ah_from_wc(server.pd, &got, (struct ibv_grh *)server.memory, 1));
  OK(post(&server, datagram(&server, NULL, back, got.src_qp)));
  completion(server.cq, 2, IBV_WC_SUCCESS);
  EQUAL(completion(client.cq, 1, IBV_WC_SUCCESS).byte_len, 40);

  data.length = 4097;
  OK(post(&client, datagram(&client, &data, there, server.qp->qp_num)));
  completion(client.cq, 2, IBV_WC_LOC_LEN_ERR);
  OK(post(&server, datagram(&server, NULL, there, got.src_qp)));
  completion(server.cq, 2, IBV_WC_LOC_QP_OP_ERR);
  OK(ibv_destroy_ah(there) || ibv_destroy_ah(back) || rdma_destroy_id(listener));
  close_ends();
}

CASE(a_member_of_a_group_hears_it_where_the_device_has_multicast) {
  struct sockaddr *group = (struct sockaddr *)&(struct sockaddr_in){.sin_family = AF_INET, .sin_addr = {inet_addr("239.1.2.3")}};
  struct ibv_device_attr device;
  shape.qp_type = IBV_QPT_UD;
  client.events = MADE(rdma_create_event_channel());
  client.id = resolve(client.events, RDMA_PS_UDP, 1);
  equip(&client);
  OK(ibv_query_device(client.context, &device));
  if (device.max_mcast_grp == 0) {
    FAILS(rdma_join_multicast(client.id, group, &device), -1, EOPNOTSUPP);
  } else {
    OK(rdma_join_multicast(client.id, group, &device));
    struct rdma_cm_event *event = next_event(client.events, RDMA_CM_EVENT_MULTICAST_JOIN);
    TRUE(event->param.ud.private_data == &device);
    struct ibv_ah *all = MADE(ibv_create_ah(client.pd, &event->param.ud.ah_attr));
    struct ibv_send_wr send = datagram(&client, NULL, all, event->param.ud.qp_num);
    OK(rdma_ack_cm_event(event));
    send.send_flags = 0;
    receive(&client, 1, buffer(&client, 0, 64));
    OK(post(&client, send));
    completion(client.cq, 1, IBV_WC_SUCCESS);
    EQUAL(ibv_destroy_qp(client.qp), EBUSY);
    OK(rdma_leave_multicast(client.id, group));
    FAILS(rdma_leave_multicast(client.id, group), -1, EADDRNOTAVAIL);
    OK(ibv_destroy_ah(all) || rdma_join_multicast(client.id, group, NULL));
    TRUE(becomes_readable(client.events->fd, PATIENCE_MS));
    OK(rdma_leave_multicast(client.id, group));
    TRUE(!becomes_readable(client.events->fd, 0));
  }
  close_end(&client);
}
