package io.verbs4j.spark;

import io.verbs4j.MemoryRegion;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import org.apache.spark.network.buffer.FileSegmentManagedBuffer;
import org.apache.spark.network.buffer.ManagedBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Answers one client's requests, and keeps the memory named in the last answer registered.
 *
 * <p>A network device sends straight from the mapped file. On {@code shm} that would pass through a
 * ring, with a wake-up at each end for every lap, so there the file is read into memory that the
 * client copies from by itself. The file is also read where a NIC cannot pin a mapped file, or can
 * pin only a few windows.
 */
final class BlockLocator implements AutoCloseable {
  private final ChunkPool stage;
  private final Function<Block, ManagedBuffer> files;
  private final Registrations registrations;
  private final List<Registrations.Window> held = new ArrayList<>();
  private final List<ChunkPool.Slice> staged = new ArrayList<>();
  private final List<Messages.Extent> extents = new ArrayList<>();
  private long room;

  BlockLocator(ChunkPool stage, Function<Block, ManagedBuffer> files, Registrations registrations) {
    this.stage = stage;
    this.files = files;
    this.registrations = registrations;
  }

  /**
   * Writes the answer to a request. Returns null if other clients hold all the usable memory; call
   * again soon.
   */
  @Nullable ByteBuffer answer(Messages.LocateRequest request, ByteBuffer out) {
    close();
    extents.clear();
    room = Messages.MOST_DATA_BYTES;
    long skip = request.skip();
    for (Block block : request.blocks()) {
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
    return extents.isEmpty() && !request.blocks().isEmpty()
        ? null
        : Messages.writeAnswer(extents, out);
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
      Path path = file.getFile().toPath();
      Messages.Extent extent = locate(block, path, position, left);
      if (extent == null) {
        return false;
      }
      extents.add(extent);
      room -= extent.length();
      left -= extent.length();
      if (left == 0) {
        return true;
      }
    }
    return false;
  }

  /**
   * The next extent of a block, mapped if the device allows and else read; null if there is no
   * room.
   */
  private Messages.@Nullable Extent locate(Block block, Path file, long position, long left)
      throws IOException {
    if (registrations.canMap(stage.device)) {
      try {
        return map(block, file, position, left);
      } catch (Registrations.CannotPin _) {
        // From now on canMap is false for this device.
      }
    }
    return read(file, position, left);
  }

  /**
   * The next extent of a block, in a mapped window of its file; null if no more may be registered.
   */
  private Messages.@Nullable Extent map(Block block, Path file, long position, long left)
      throws IOException {
    long inWindow = position % Registrations.WINDOW_BYTES;
    Registrations.Key key =
        new Registrations.Key(stage.device, block.shuffle(), file, position - inWindow);
    Registrations.Window window = registrations.acquire(key, held.isEmpty());
    if (window == null) {
      return null;
    }
    held.add(window);
    MemoryRegion region = window.region();
    int length = (int) Math.min(Math.min(left, room), region.length() - inWindow);
    if (length <= 0) {
      throw Registrations.tooShort(file);
    }
    return new Messages.Extent(left, length, region.address() + inWindow, region.remoteKey());
  }

  private Messages.@Nullable Extent read(Path file, long position, long left) throws IOException {
    ChunkPool.Slice slice = stage.tryTake((int) Math.min(left, room), staged.isEmpty());
    if (slice == null) {
      stage.checkWorthWaiting();
      return null;
    }
    staged.add(slice);
    try (FileChannel source = FileChannel.open(file)) {
      for (ByteBuffer bytes = slice.bytes(); bytes.hasRemaining(); ) {
        if (source.read(bytes, position + slice.length() - bytes.remaining()) < 0) {
          throw Registrations.tooShort(file);
        }
      }
    }
    MemoryRegion region = slice.region();
    return new Messages.Extent(
        left, slice.length(), region.address() + slice.offset, region.remoteKey());
  }

  @Override
  public void close() {
    registrations.release(held);
    held.clear();
    while (!staged.isEmpty()) {
      staged.removeLast().release();
    }
  }
}
