package io.verbs4j.conformance.harness;

import io.verbs4j.harness.Processes;

/** An end in a JVM of its own, which a test may freeze or kill. It is killed after the test. */
public final class Victim {
  private final End end;
  private final End neighbour;
  private final long pid;
  private boolean killed;

  /** The neighbour sends the signals, because the suite itself may be on another host. */
  Victim(End end, End neighbour) throws Exception {
    this.end = end;
    this.neighbour = neighbour;
    pid = end.call(side -> ProcessHandle.current().pid());
  }

  public End end() {
    return end;
  }

  /** Stops the process, and returns once none of its threads runs. */
  public void freeze() throws Exception {
    long target = pid;
    neighbour.run(side -> Processes.freeze(target));
  }

  public void thaw() throws Exception {
    long target = pid;
    neighbour.run(side -> Processes.thaw(target));
  }

  /** Kills the process with no warning, and returns once it has gone. */
  public void kill() throws Exception {
    long target = pid;
    if (!killed) {
      killed = true;
      neighbour.run(side -> {
        ProcessHandle.of(target)
            .ifPresent(process -> {
              process.destroyForcibly();
            });
        side.until("the process to end", () -> ProcessHandle.of(target).isEmpty());
      });
    }
  }
}
