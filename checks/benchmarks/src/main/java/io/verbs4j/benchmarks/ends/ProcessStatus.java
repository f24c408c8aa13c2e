package io.verbs4j.benchmarks.ends;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** What Linux says of a process. */
public final class ProcessStatus {
  private ProcessStatus() {}

  /** A number in its status file. Memory is in KiB. */
  public static long of(ProcessHandle process, String field) throws IOException {
    String status = Files.readString(Path.of("/proc/" + process.pid() + "/status"));
    return Long.parseLong(status.replaceAll("(?s).*" + field + ":\\s*(\\d+).*", "$1"));
  }
}
