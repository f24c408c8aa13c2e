package io.verbs4j.fabric.simulation;

import io.verbs4j.fabric.CollectiveException;
import io.verbs4j.fabric.spi.Pipe;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import org.jspecify.annotations.Nullable;

/** One end of a pipe between two simulated nodes, with the window of a real one. */
final class MemoryPipe implements Pipe {
  private record Message(long tag, long shape, long count, MemorySegment body, int depth) {}

  private final SimulatedNode owner;
  private final SimulatedNode peer;
  private final ArrayDeque<Message> inbox = new ArrayDeque<>(2);

  MemoryPipe(SimulatedNode owner, SimulatedNode peer) {
    this.owner = owner;
    this.peer = peer;
  }

  @Override
  public boolean canSend() {
    return peer.pipeTo(owner).inbox.size() < WINDOW;
  }

  @Override
  public MemorySegment sendMemory() {
    return owner.staging;
  }

  @Override
  public long sendOffset() {
    return 0;
  }

  @Override
  public void send(long tag, long shape, long count, int length) {
    byte[] body = owner.copyOfStaged(length);
    peer.pipeTo(owner)
        .inbox
        .add(new Message(tag, shape, count, MemorySegment.ofArray(body), owner.depth + 1));
    owner.bytesSent += length;
    peer.wake();
  }

  @Override
  public boolean hasMessage() {
    return !inbox.isEmpty();
  }

  @Override
  public long tag() {
    return inbox.getFirst().tag;
  }

  @Override
  public long shape() {
    // The depth is updated here, not in release(): every reader looks at the shape first, and may
    // forward the message before releasing it.
    owner.depth = Math.max(owner.depth, inbox.getFirst().depth);
    return inbox.getFirst().shape;
  }

  @Override
  public long count() {
    return inbox.getFirst().count;
  }

  @Override
  public int length() {
    return (int) memory().byteSize();
  }

  @Override
  public MemorySegment memory() {
    return inbox.getFirst().body;
  }

  @Override
  public long offset() {
    return 0;
  }

  @Override
  public void release() {
    Message message = inbox.removeFirst();
    owner.bytesReceived += message.body.byteSize();
    peer.wake();
  }

  @Override
  public boolean hasLeft() {
    return false;
  }

  @Override
  public @Nullable CollectiveException failure() {
    return null;
  }

  @Override
  public int jobRank() {
    return CollectiveException.NONE;
  }

  @Override
  public String toString() {
    return peer.name;
  }
}
