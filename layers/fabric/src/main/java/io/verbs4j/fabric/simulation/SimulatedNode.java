package io.verbs4j.fabric.simulation;

import io.verbs4j.fabric.CollectiveException;
import io.verbs4j.fabric.spi.Pipe;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** A simulated rank or aggregator, and what it has cost so far. */
final class SimulatedNode {
  /** What the node does when it is scheduled. */
  interface Work {
    boolean progress() throws CollectiveException;
  }

  final String name;
  final MemorySegment staging = MemorySegment.ofArray(new byte[Pipe.CHUNK_BYTES]);
  private final Map<SimulatedNode, MemoryPipe> pipes = new HashMap<>();
  Work work = () -> false;
  private boolean awake;

  /** The longest chain of messages that leads to this node. */
  int depth;

  long bytesSent;
  long bytesReceived;
  private final List<SimulatedNode> runnable;

  SimulatedNode(String name, List<SimulatedNode> runnable) {
    this.name = name;
    this.runnable = runnable;
  }

  MemoryPipe pipeTo(SimulatedNode peer) {
    return pipes.computeIfAbsent(peer, _ -> new MemoryPipe(this, peer));
  }

  void wake() {
    if (!awake) {
      awake = true;
      runnable.add(this);
    }
  }

  /** Takes one step, and stays scheduled if anything moved. */
  void run() throws CollectiveException {
    awake = false;
    if (work.progress()) {
      wake();
    }
  }

  byte[] copyOfStaged(int length) {
    return staging.asSlice(0, length).toArray(ValueLayout.JAVA_BYTE);
  }

  int peerCount() {
    return pipes.size();
  }

  void resetCosts() {
    depth = 0;
    bytesSent = 0;
    bytesReceived = 0;
  }
}
