package io.verbs4j.c.bridge;

import static io.verbs4j.linux.Errno.EIO;

import io.verbs4j.support.Text;
import java.io.IOException;

/** Prints why a call or connection failed, since C has only an error number for it. */
public final class Explanations {
  private static volatile boolean wanted;

  private Explanations() {}

  public static void turnOn() {
    wanted = true;
  }

  /** Prints the cause if the user has asked for that, or if it is a fault of our own. */
  public static void give(String what, Throwable cause) {
    boolean expected = cause instanceof IOException || Results.errno(cause) != EIO;
    if (wanted || !expected) {
      Object why = expected ? cause.getMessage() : cause;
      System.err.println("verbs4j: " + what + ": " + Text.escaped(String.valueOf(why)));
    }
  }
}
