package io.verbs4j.roce.wire;

/**
 * The numeric fields of the connection manager's messages (InfiniBand volume 1, 12.6 to 12.11), by
 * byte, first bit and width within the part that follows the management header.
 */
public enum Field {
  /** The sender's name for the exchange; in the reply to a look-up, the asker's. */
  SENDER_ID(0, 0, 32),
  /** The recipient's id for the exchange. Requests and look-ups have none. */
  RECIPIENT_ID(4, 0, 32),

  /** Of a request or a look-up. */
  SERVICE(8, 0, 64),
  REQUEST_ADAPTER(16, 0, 64),
  REQUEST_QUEUE_PAIR(32, 0, 24),
  REQUEST_RESPONDER_RESOURCES(35, 0, 8),
  REQUEST_INITIATOR_DEPTH(39, 0, 8),
  REQUEST_RECIPIENT_TIMEOUT(43, 0, 5),
  REQUEST_TRANSPORT(43, 5, 2),
  REQUEST_SEQUENCE(44, 0, 24),
  REQUEST_SENDER_TIMEOUT(47, 0, 5),
  REQUEST_RETRY_COUNT(47, 5, 3),
  REQUEST_PARTITION(48, 0, 16),
  REQUEST_MTU(50, 0, 4),
  REQUEST_RNR_RETRY_COUNT(50, 5, 3),
  REQUEST_RESENDS(51, 0, 4),
  REQUEST_SHARED_QUEUE(51, 4, 1),
  REQUEST_LIDS(52, 0, 32),
  REQUEST_SENDER_GID_HIGH(56, 0, 64),
  REQUEST_SENDER_GID_LOW(64, 0, 64),
  REQUEST_RECIPIENT_GID_HIGH(72, 0, 64),
  REQUEST_RECIPIENT_GID_LOW(80, 0, 64),
  REQUEST_RATE(91, 2, 6),
  REQUEST_TRAFFIC_CLASS(92, 0, 8),
  REQUEST_HOP_LIMIT(93, 0, 8),
  REQUEST_ACK_TIMEOUT(95, 0, 5),

  /** What a receipt or a rejection answers: 0 a request, 1 a reply, 2 neither. */
  ANSWERED(8, 0, 2),
  RECEIPT_TIMEOUT(9, 0, 5),
  REJECT_INFO_LENGTH(9, 0, 7),
  REJECT_REASON(10, 0, 16),
  REJECT_INFO_MTU(12, 0, 4),
  REJECT_INFO_ADAPTER(12, 0, 64),

  REPLY_QUEUE_PAIR(12, 0, 24),
  REPLY_SEQUENCE(20, 0, 24),
  REPLY_RESPONDER_RESOURCES(24, 0, 8),
  REPLY_INITIATOR_DEPTH(25, 0, 8),
  REPLY_ACK_DELAY(26, 0, 5),
  REPLY_RNR_RETRY_COUNT(27, 0, 3),
  REPLY_SHARED_QUEUE(27, 3, 1),
  REPLY_ADAPTER(28, 0, 64),

  DISCONNECT_QUEUE_PAIR(8, 0, 24),

  LOOK_UP_PARTITION(4, 0, 16),
  LOOKED_UP_STATUS(4, 0, 8),
  LOOKED_UP_QUEUE_PAIR(8, 0, 24),
  LOOKED_UP_SERVICE(12, 0, 64),
  LOOKED_UP_QUEUE_KEY(20, 0, 32);

  /** Where the 64-bit word that holds the field starts. */
  final int offset;

  final int shift;
  final long mask;

  Field(int offset, int firstBit, int width) {
    this.offset = offset;
    shift = Long.SIZE - firstBit - width;
    mask = -1L >>> (Long.SIZE - width);
  }
}
