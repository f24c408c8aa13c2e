/* Each case expects the fault that its flags inject. */
#include "cases.h"

CASE(the_first_request_is_refused) {
  connect_ends();
  OK(post(&client, request(&client, 1, IBV_WR_RDMA_WRITE, NULL)));
  completion(client.cq, 1, IBV_WC_REM_ACCESS_ERR);
}

CASE(every_try_is_lost) {
  connect_ends();
  OK(post(&client, request(&client, 1, IBV_WR_RDMA_WRITE, NULL)));
  completion(client.cq, 1, IBV_WC_RETRY_EXC_ERR);
}

CASE(all_arrives_in_the_end) {
  connect_ends();
  for (int i = 0; i < 200; i++) exchange();
}

CASE(a_send_does_not_wait_for_its_receive) {
  struct ibv_device_attr device;
  connect_ends();
  OK(ibv_query_device(client.context, &device));
  EQUAL(device.max_sge, 2);
  OK(post(&client, request(&client, 1, IBV_WR_SEND, NULL)));
  completion(client.cq, 1, IBV_WC_RNR_RETRY_EXC_ERR);
}

CASE(the_connection_is_cut) {
  connect_ends();
  OK(post(&client, request(&client, 1, IBV_WR_RDMA_WRITE, NULL)));
  skip_event(client.events, RDMA_CM_EVENT_DISCONNECTED);
  skip_event(server.events, RDMA_CM_EVENT_DISCONNECTED);
}

CASE(the_port_goes_down_and_up_and_the_device_away) {
  struct ibv_context *context = open_first_device();
  struct ibv_async_event event;
  for (const int *type = (const int[]){IBV_EVENT_PORT_ERR, IBV_EVENT_PORT_ACTIVE, IBV_EVENT_DEVICE_FATAL, 0}; *type; type++) {
    OK(ibv_get_async_event(context, &event));
    EQUAL(event.event_type, *type);
    EQUAL(event.element.port_num, *type != IBV_EVENT_DEVICE_FATAL);
    ibv_ack_async_event(&event);
  }
  FAILS(ibv_alloc_pd(context), 0, EIO);
  OK(ibv_close_device(context));
}

CASE(a_listener_hears_that_its_device_has_gone) {
  struct rdma_event_channel *channel = MADE(rdma_create_event_channel());
  struct rdma_cm_id *listener = listen_on(channel, RDMA_PS_TCP);
  struct rdma_cm_event *event = next_event(channel, RDMA_CM_EVENT_DEVICE_REMOVAL);
  TRUE(event->id == listener);
  OK(rdma_ack_cm_event(event));
  OK(rdma_destroy_id(listener));
}
