package io.verbs4j.spi;

import io.verbs4j.Feature;
import java.util.List;

/** The opcodes of send-queue requests, numbered as {@code ibv_wr_opcode}. */
public final class Opcodes {
  /** Uses the remote address and key. */
  public static final int WRITE = 0;

  /** Uses the remote address and key, and the immediate. */
  public static final int WRITE_WITH_IMMEDIATE = 1;

  /** A datagram also uses the address handle, destination and Q_Key. */
  public static final int SEND = 2;

  /** Uses the immediate. */
  public static final int SEND_WITH_IMMEDIATE = 3;

  /** Uses the remote address and key. */
  public static final int READ = 4;

  /** The first operand is compared and the second stored. */
  public static final int COMPARE_AND_SWAP = 5;

  /** The first operand is added. */
  public static final int FETCH_AND_ADD = 6;

  /** The remote key is the one to invalidate. */
  public static final int LOCAL_INVALIDATE = 7;

  /**
   * The remote key is the window's new key, the immediate the region's local key, the remote
   * address the start within the region, the first operand the length and the second the rights.
   */
  public static final int BIND_WINDOW = 8;

  /** The remote key is the one that the peer is to invalidate. */
  public static final int SEND_WITH_INVALIDATE = 9;

  /** The features that a queue pair must have required before it takes their opcodes. */
  public static final List<Feature> FEATURES_TO_REQUIRE =
      List.of(
          Feature.SEND_WITH_IMMEDIATE,
          Feature.WRITE_WITH_IMMEDIATE,
          Feature.ATOMICS,
          Feature.WINDOWS_TYPE_1,
          Feature.WINDOWS_TYPE_2,
          Feature.SEND_WITH_INVALIDATE);

  private Opcodes() {}

  /** Whether the request waits for data from the peer: a read or an atomic. */
  public static boolean fetches(int opcode) {
    return opcode >= READ && opcode <= FETCH_AND_ADD;
  }

  /** Whether it is one of the three sends. */
  public static boolean isSend(int opcode) {
    return opcode == SEND || opcode == SEND_WITH_IMMEDIATE || opcode == SEND_WITH_INVALIDATE;
  }
}
