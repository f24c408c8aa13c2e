package io.verbs4j.fabric.simulation;

import io.verbs4j.fabric.CollectiveException;
import io.verbs4j.fabric.spi.Pipe;
import java.lang.foreign.MemorySegment;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** A simulated rank or aggregator, and what it has cost so far. */
final class Party {
  /** What the node does when it is scheduled. */
  interface Work {
    boolean progress() throws CollectiveException;
  }

  final String name;
  final MemorySegment staging = MemorySegment.ofArray(new byte[Pipe.CHUNK_BYTES]);
  final Map<Party, MemoryPipe> pipes = new HashMap<>();
  Work work = () -> false;
  boolean awake;

  /** The longest chain of messages that leads to this node. */
  int depth;

  long bytesSent;
  long bytesReceived;
  private final List<Party> runnable;

  Party(String name, List<Party> runnable) {
    this.name = name;
    this.runnable = runnable;
  }

  MemoryPipe pipeTo(Party peer) {
    return pipes.computeIfAbsent(peer, _ -> new MemoryPipe(this, peer));
  }

  void wake() {
    if (!awake) {
      awake = true;
      runnable.add(this);
    }
  }

  void resetCosts() {
    depth = 0;
    bytesSent = 0;
    bytesReceived = 0;
  }
}
