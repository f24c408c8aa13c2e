package io.verbs4j.benchmarks.conductor;

import java.io.IOException;

/** A program in a comparison. Its name says how it departs from the plain program. */
public record Contender(String name, Starter starter) {
  /** Starts a contender's processes, which live until their launch is closed. */
  public interface Starter {
    /** Starts the processes. No slice will use a message larger than this size. */
    RunningContender start(Launch rig, int largestSize) throws IOException, InterruptedException;
  }

  /** Says that a contender needs something which this machine lacks. */
  public static final class Unavailable extends IOException {
    private static final long serialVersionUID = 1;

    /** The message says what to install. */
    public Unavailable(String message) {
      super(message);
    }
  }
}
