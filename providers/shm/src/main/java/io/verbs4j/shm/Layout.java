package io.verbs4j.shm;

/**
 * The shared memory of a link: two sides of this shape, each written by one process only. Words
 * that change at different times lie 128 bytes apart, since processors fetch lines in pairs.
 */
final class Layout {
  /** Covers this layout, the {@link Records} and the {@link Message}s. */
  static final int VERSION = 2;

  static final int SLEEP_EPOCH = 0;
  static final int STATE = 8;
  static final int FAULT = 16;
  static final int EXPECTED_SEQUENCE = 24;
  static final int RNR_RETRIES = 32;
  static final int ABANDONED = 40;
  static final int REQUESTS_CONSUMED = 128;
  static final int STALLED_BEYOND = 136;
  static final int LOAN_DECLINED = 144;
  static final int RESPONSES_CONSUMED = 256;
  static final int ACCESSING = 384;

  // What this side has moved by the direct path. Each access writes their cache line anyway.
  static final int BYTES_READ = 392;
  static final int BYTES_WRITTEN = 400;

  static final int GENERATIONS = 512;
  static final int GRANT_SLOTS = 256;

  static final int REQUESTS = 4096;
  static final int REQUEST_BYTES = 256 << 10;
  static final int RESPONSES = REQUESTS + REQUEST_BYTES;
  static final int RESPONSE_BYTES = 256 << 10;
  static final int SIDE_BYTES = RESPONSES + RESPONSE_BYTES;

  private Layout() {}
}
