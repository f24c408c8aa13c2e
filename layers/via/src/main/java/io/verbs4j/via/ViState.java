package io.verbs4j.via;

/** The state of a VI: {@code VIP_VI_STATE}. */
public enum ViState {
  /** Not connected. Receives may be posted already. */
  IDLE(0),
  /** Connected. */
  CONNECTED(1),
  /** A request or an acceptance is under way. */
  CONNECT_PENDING(2),
  /** The connection broke. Only {@link Vip#disconnect} makes the VI idle again. */
  ERROR(3);

  private final int code;

  ViState(int code) {
    this.code = code;
  }

  /** The value in {@code vipl.h}. */
  public int code() {
    return code;
  }
}
