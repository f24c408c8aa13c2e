package io.verbs4j.spark;

import io.verbs4j.Device;
import io.verbs4j.MemoryRegion;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import org.apache.spark.network.buffer.FileSegmentManagedBuffer;
import org.apache.spark.network.buffer.ManagedBuffer;

/** Answers one client's questions, and keeps what the last answer named registered. */
final class Locator implements AutoCloseable {
  private final Device device;
  private final Function<Block, ManagedBuffer> files;
  private final Registrations registrations;
  private final List<Registrations.Window> held = new ArrayList<>();
  private final List<Messages.Extent> extents = new ArrayList<>();
  private long room;

  Locator(Device device, Function<Block, ManagedBuffer> files, Registrations registrations) {
    this.device = device;
    this.files = files;
    this.registrations = registrations;
  }

  ByteBuffer answer(Messages.Question question, ByteBuffer out) {
    close();
    extents.clear();
    room = Messages.MOST_DATA_BYTES;
    long skip = question.skip();
    for (Block block : question.blocks()) {
      try {
        if (!add(block, skip)) {
          break;
        }
      } catch (Exception e) { // Scala throws checked exceptions without declaring them.
        if (extents.isEmpty()) {
          return Messages.writeRefusal(block + ": " + e, out);
        }
        break;
      }
      skip = 0;
    }
    return Messages.writeAnswer(extents, out);
  }

  /** Adds extents while there is room, and tells whether they reached the block's end. */
  private boolean add(Block block, long skip) throws IOException {
    FileSegmentManagedBuffer file = (FileSegmentManagedBuffer) files.apply(block);
    long left = file.getLength() - skip;
    if (left < 0) {
      throw new IOException("it has only " + file.getLength() + " bytes");
    }
    if (left == 0 && extents.size() < Messages.MOST_ENTRIES) {
      return extents.add(new Messages.Extent(0, 0, 0, 0));
    }
    while (room > 0 && extents.size() < Messages.MOST_ENTRIES) {
      long position = file.getOffset() + file.getLength() - left;
      long inWindow = position % Registrations.WINDOW_BYTES;
      Registrations.Key key =
          new Registrations.Key(
              device, block.shuffle(), file.getFile().toPath(), position - inWindow);
      Registrations.Window window = registrations.acquire(key, held.isEmpty());
      if (window == null) {
        return false;
      }
      held.add(window);
      MemoryRegion region = window.region();
      int length = (int) Math.min(Math.min(left, room), region.length() - inWindow);
      if (length <= 0) {
        throw new IOException(file.getFile() + " is shorter than its index says");
      }
      extents.add(
          new Messages.Extent(left, length, region.address() + inWindow, region.remoteKey()));
      room -= length;
      left -= length;
      if (left == 0) {
        return true;
      }
    }
    return false;
  }

  @Override
  public void close() {
    registrations.release(held);
    held.clear();
  }
}
