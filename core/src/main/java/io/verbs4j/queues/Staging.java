package io.verbs4j.queues;

import io.verbs4j.ProtectionDomain;
import io.verbs4j.spi.Registration;
import io.verbs4j.spi.WorkQueue;
import io.verbs4j.values.Checks;

/** The requests that a batch has staged. The last one can still be added to. */
public final class Staging {
  public final WorkQueue requests;
  private final ProtectionDomain domain;
  private int last;

  public Staging(WorkQueue requests, ProtectionDomain domain) {
    this.requests = requests;
    this.domain = domain;
  }

  public static int checkedCapacity(int capacity, int depth) {
    return Checks.inRange(
        "a batch's capacity, which the queue's depth bounds,", capacity, 1, depth);
  }

  public int start(long id, int opcode) {
    if (requests.size() == requests.depth()) {
      throw new IllegalStateException("the batch is full at " + requests.depth() + " requests");
    }
    last = requests.append(id, opcode, 0, 0, 0);
    return last;
  }

  /** Stages a receive with no buffer. */
  public void startReceive(long id) {
    requests.setBuffer(start(id, 0), 0, 0, 0, 0);
  }

  public int size() {
    return requests.size();
  }

  public void clear() {
    requests.clear();
  }

  public int last() {
    if (requests.isEmpty()) {
      throw new IllegalStateException("the batch has no request to add to");
    }
    return last;
  }

  public void addBuffer(int at, Registration memory, long offset, int length, int neededRights) {
    int count = requests.bufferCount(at);
    memory.check(domain, offset, length, neededRights);
    if (length == 0) {
      return;
    }
    if (count == requests.maxBuffers()) {
      throw new IllegalArgumentException(
          "the queue was built with gatherEntries(" + count + "), and takes no more buffers");
    }
    if (length > Integer.MAX_VALUE - requests.length(at)) {
      throw new IllegalArgumentException("a request has at most " + Integer.MAX_VALUE + " bytes");
    }
    requests.addBuffer(at, memory.address() + offset, memory.localKey(), length);
  }

  static IllegalStateException full(String side, Object owner, int depth) {
    return new IllegalStateException(
        "the %s queue of %s is full at depth %s; poll its completions, or use tryPost"
            .formatted(side, owner, depth));
  }
}
