package io.verbs4j.fabric.plan;

import static io.verbs4j.fabric.plan.Buffer.INPUT;
import static io.verbs4j.fabric.plan.Buffer.OUTPUT;

import org.jspecify.annotations.Nullable;

/**
 * Streams each slice straight to the rank that needs it, so that no byte moves twice. An empty
 * slice takes no message and no connection.
 */
final class Direct {
  private final int rank;
  private final int size;

  Direct(int rank, int size) {
    this.rank = rank;
    this.size = size;
  }

  /** On ranks other than the root, the layout need only be right for the rank's own slice. */
  void gather(Plan plan, int root, Layout slices) {
    if (rank != root) {
      plan.sendApart(root, INPUT, 0, slices.bytes(rank));
      return;
    }
    for (int step = 1; step < size; step++) {
      int peer = (root + step) % size;
      plan.receiveApart(peer, OUTPUT, slices.start(peer), slices.bytes(peer));
    }
    plan.copyApart(INPUT, 0, OUTPUT, slices.start(root), slices.bytes(root));
  }

  void scatter(Plan plan, int root, Buffer source, Layout slices) {
    if (rank != root) {
      plan.receiveApart(root, OUTPUT, 0, slices.bytes(rank));
      return;
    }
    for (int step = 1; step < size; step++) {
      int peer = (root + step) % size;
      plan.sendApart(peer, source, slices.start(peer), slices.bytes(peer));
    }
    plan.copyApart(source, slices.start(root), OUTPUT, 0, slices.bytes(root));
  }

  /**
   * In each step ranks pair up and swap. To work in place, a receive must trail its send.
   *
   * @param checksums the pattern that carries the checksums, if the slices are uneven; otherwise
   *     null
   */
  void allToAll(
      Plan plan,
      Layout sent,
      Layout received,
      boolean mayBeInPlace,
      @Nullable Butterfly checksums) {
    for (int step = 0; step < size; step++) {
      int peer = Math.floorMod(step - rank, size);
      if (peer == rank) {
        continue;
      }
      if (checksums != null && checksums.carries(peer, sent.bytes(peer))) {
        plan.sendWithChecksum(peer, sent.start(peer), sent.bytes(peer));
      } else {
        plan.sendApart(peer, INPUT, sent.start(peer), sent.bytes(peer));
      }
      long bytes = received.bytes(peer);
      if (checksums != null && checksums.carries(peer, bytes)) {
        plan.receiveWithChecksum(peer, received.start(peer), bytes);
      } else if (mayBeInPlace && bytes > 0) {
        plan.receive(peer, OUTPUT, received.start(peer), bytes);
      } else {
        plan.receiveApart(peer, OUTPUT, received.start(peer), bytes);
      }
    }
    plan.copyApart(INPUT, sent.start(rank), OUTPUT, received.start(rank), sent.bytes(rank));
  }
}
