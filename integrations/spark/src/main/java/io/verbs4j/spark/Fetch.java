package io.verbs4j.spark;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.network.buffer.ManagedBuffer;
import org.apache.spark.network.shuffle.BlockFetchingListener;
import org.apache.spark.network.shuffle.DownloadFile;
import org.apache.spark.network.shuffle.DownloadFileWritableChannel;
import org.jspecify.annotations.Nullable;

/**
 * One request of Spark's: gathers each block's data as it arrives, and hands the block over. If
 * that fails it drops the rest, because the connection also serves other tasks.
 */
final class Fetch {
  /** Spark's own transport has the same limit, and Spark sends blocks of 200 MiB to disk. */
  private static final long LARGEST_IN_MEMORY = Integer.MAX_VALUE;

  /** Makes a file that Spark deletes when its task ends. */
  interface Disk {
    DownloadFile newFile() throws IOException;
  }

  private final List<String> names;
  private final List<Block> blocks;
  private final BlockFetchingListener listener;
  private final @Nullable Disk disk;
  private final List<ChunkPool.Part> parts = new ArrayList<>();
  private @Nullable DownloadFileWritableChannel file;
  private int finished;
  private long arrived;

  Fetch(List<String> names, BlockFetchingListener listener, @Nullable Disk disk) {
    this.names = names;
    this.listener = listener;
    this.disk = disk;
    blocks = names.stream().map(Block::named).toList();
  }

  /** The request for the blocks that are still missing; it names none if the fetch has ended. */
  Messages.LocateRequest request() {
    int end = Math.min(blocks.size(), finished + Messages.MOST_ENTRIES);
    return new Messages.LocateRequest(arrived, blocks.subList(finished, end));
  }

  /** Takes ownership of the next part of the current block. */
  void add(ChunkPool.Slice slice) {
    if (hasEnded()) {
      slice.release();
      return;
    }
    try {
      keep(slice);
    } catch (IOException | RuntimeException e) {
      fail(e);
    }
  }

  void endBlock() {
    if (hasEnded()) {
      return;
    }
    try {
      handOver();
    } catch (IOException | RuntimeException e) {
      fail(e);
    }
  }

  private boolean hasEnded() {
    return finished == names.size();
  }

  private void keep(ChunkPool.Slice slice) throws IOException {
    arrived += slice.length();
    if (disk == null) {
      parts.add(slice.toKeep());
      if (arrived > LARGEST_IN_MEMORY) {
        throw new IOException(names.get(finished) + " is too large to fetch into memory");
      }
      return;
    }
    try {
      if (file == null) {
        file = disk.newFile().openForWriting();
      }
      for (ByteBuffer bytes = slice.bytes(); bytes.hasRemaining(); ) {
        file.write(bytes);
      }
    } finally {
      slice.release();
    }
  }

  private void handOver() throws IOException {
    ManagedBuffer block = file != null ? file.closeAndRead() : new FetchedBlock(List.copyOf(parts));
    file = null;
    parts.clear();
    arrived = 0;
    try {
      listener.onBlockFetchSuccess(names.get(finished), block);
      finished++;
    } finally {
      block.release();
    }
  }

  /**
   * Fails the blocks that have not been handed over. If a full heap interrupts this, call it again.
   */
  void fail(Throwable cause) {
    while (!parts.isEmpty()) {
      parts.removeLast().release();
    }
    if (file != null) {
      try {
        file.close();
      } catch (IOException e) {
        cause.addSuppressed(e);
      }
      file = null;
    }
    while (finished < names.size()) {
      try {
        listener.onBlockFetchFailure(names.get(finished), cause);
      } catch (RuntimeException e) {
        cause.addSuppressed(e);
      }
      finished++;
    }
  }
}
