package io.verbs4j.link;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.RdmaException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * One end of a connection whose requests run only when a test says so. It is as strict as a NIC: it
 * reads memory when a request runs, and fails the test for a frame with no receive, a full send
 * queue or a block that has been given back.
 */
final class SimulatedWire implements Wire {
  private record Request(long id, boolean signalled, Runnable work) {}

  final Link link;
  final Map<Integer, Block> blocks = new HashMap<>();
  final List<byte[]> recording = new ArrayList<>();
  SimulatedWire peer;
  boolean shared;
  boolean heapFull;
  int memoryLimit = Integer.MAX_VALUE;
  int postsUntilError = Integer.MAX_VALUE;
  long bytesStaged;

  private final Block frames = Block.onHeap(Frames.MEMORY_BYTES);
  private final ArrayDeque<Integer> receives = new ArrayDeque<>();
  private final List<Request> staged = new ArrayList<>();
  private final ArrayDeque<Request> posted = new ArrayDeque<>();
  private final ArrayDeque<Runnable> completions = new ArrayDeque<>();
  private long nextId;
  private long completed;
  private int keys;
  private boolean down;

  private SimulatedWire(int window, long keepalive) {
    link = new Link(this, new Terms(window, 1 << 22, false, 0, 0, new byte[0]), keepalive);
  }

  /** An end, which has greeted its {@link #peer} and been greeted. */
  static SimulatedWire connect(int window, long keepalive) {
    SimulatedWire near = new SimulatedWire(window, keepalive);
    near.peer = new SimulatedWire(window, keepalive);
    near.peer.peer = near;
    near.link.greet();
    near.settle();
    near.peer.link.greet();
    near.settle();
    return near;
  }

  /** Runs its oldest request, if it has one. */
  boolean step() {
    Request request = posted.poll();
    if (request != null) {
      request.work.run();
      if (request.signalled) {
        completions.add(() -> {
          completed = request.id + 1;
          link.completed(request.id);
        });
      }
    }
    return request != null;
  }

  /** Runs and polls both ends until nothing moves. */
  void settle() {
    for (int moves = 1, passes = 0; moves > 0; passes++) {
      assertThat(passes).as("passes, of ends that keep answering each other").isLessThan(100_000);
      moves = 0;
      for (SimulatedWire end : List.of(this, peer)) {
        moves += end.step() ? 1 : 0;
        moves += end.link.poll() ? 1 : 0;
      }
    }
  }

  boolean hasReceive() {
    return !receives.isEmpty();
  }

  /** A frame comes from the peer. */
  void arrive(byte[] frame) {
    assertThat(receives).as("receives posted").isNotEmpty();
    int slot = receives.remove();
    frames.view().put(slot * Frames.FRAME_BYTES, frame);
    completions.add(() -> link.received(slot, frame.length));
  }

  int bytesHeld() {
    return blocks.values().stream().mapToInt(Block::size).sum();
  }

  /** Memory of the user's. */
  Block register(byte[] bytes) {
    Block block =
        new Block(MemorySegment.ofArray(bytes), ByteBuffer.wrap(bytes), 64, - ++keys, null);
    blocks.put(block.key(), block);
    return block;
  }

  @Override
  public Block frames() {
    return frames;
  }

  @Override
  public boolean poll() {
    boolean any = !completions.isEmpty();
    while (!completions.isEmpty()) {
      completions.remove().run();
    }
    return any;
  }

  @Override
  public void receive(int slot) {
    assertThat(receives).doesNotContain(slot);
    receives.add(slot);
    notePost();
  }

  @Override
  public void send(long id, int offset, int length, boolean signalled, boolean more) {
    stage(
        id,
        signalled,
        () -> {
          byte[] frame = new byte[length];
          frames.view().get(offset, frame);
          recording.add(frame);
          peer.arrive(frame);
        });
    if (!more) {
      push();
    }
  }

  @Override
  public void write(
      long id, Block source, long offset, int length, long address, int key, boolean signalled) {
    bytesStaged += source.key() > 0 ? length : 0;
    stage(
        id,
        signalled,
        () -> {
          assertThat(blocks).as("blocks that may be read").containsKey(source.key());
          peer.place(source.segment(), offset, length, address, key);
        });
  }

  @Override
  public void push() {
    if (!down) {
      posted.addAll(staged);
    }
    if (!staged.isEmpty()) {
      staged.clear();
      notePost();
    }
  }

  @Override
  public boolean copies() {
    return shared;
  }

  /** As on shm, it sometimes cannot. */
  @Override
  public boolean copy(MemorySegment source, long offset, int length, long address, int key) {
    boolean copies = !down && (nextId + length) % 5 != 0;
    if (copies) {
      peer.place(source, offset, length, address, key);
    }
    return copies;
  }

  @Override
  public void probe(long id, Terms terms) {
    assertThat(staged).isEmpty();
    stage(id, true, () -> {});
    push();
  }

  @Override
  public Block take(int bytes, boolean ring) throws RdmaException {
    if (bytesHeld() + bytes > memoryLimit) {
      throw new RdmaException(RdmaException.Reason.OUT_OF_RESOURCES, "no more can be locked");
    }
    Block memory = Block.onHeap(bytes);
    Block block = new Block(memory.segment(), memory.view(), 64, ++keys, null);
    blocks.put(block.key(), block);
    return block;
  }

  @Override
  public void give(Block block) {
    if (heapFull) {
      throw new OutOfMemoryError("simulated");
    }
    assertThat(blocks.remove(block.key())).isSameAs(block);
  }

  @Override
  public Long update(long address, int key, boolean swap, long first, long second) {
    return null;
  }

  @Override
  public void disconnect() {
    staged.clear();
    for (SimulatedWire end : List.of(this, peer)) {
      if (!end.down) {
        end.down = true;
        end.posted.clear();
        end.completions.add(() -> end.link.failed(true));
      }
    }
  }

  @Override
  public RdmaException failure() {
    return null;
  }

  private void stage(long id, boolean signalled, Runnable work) {
    assertThat(id).isEqualTo(nextId++);
    assertThat(id - completed).as("requests in the send queue").isLessThan(Frames.DEPTH);
    staged.add(new Request(id, signalled, work));
    notePost();
  }

  /** A full heap can stop a post after it has taken effect. */
  private void notePost() {
    if (postsUntilError-- == 0) {
      throw new OutOfMemoryError("simulated");
    }
  }

  private void place(MemorySegment source, long offset, int length, long address, int key) {
    assertThat(blocks).as("blocks that may be written").containsKey(key);
    MemorySegment.copy(source, offset, blocks.get(key).segment(), address - 64, length);
  }

  @Override
  public void countCreditWait() {}

  @Override
  public String peer() {
    return "the simulated peer";
  }
}
