package io.verbs4j.via;

import io.verbs4j.support.Logs;

/** Logs the causes of failures, since a return code cannot carry them. */
final class Log {
  static final System.Logger LOGGER = Logs.named("io.verbs4j.via");

  private Log() {}

  static ReturnCode failed(ReturnCode code, String what, Exception cause) {
    LOGGER.log(System.Logger.Level.WARNING, code + ": " + what + ": " + cause.getMessage());
    return code;
  }

  static ReturnCode undelivered() {
    LOGGER.log(
        System.Logger.Level.WARNING,
        "NOT_REACHABLE: sends that were done may not have reached the peer");
    return ReturnCode.NOT_REACHABLE;
  }
}
