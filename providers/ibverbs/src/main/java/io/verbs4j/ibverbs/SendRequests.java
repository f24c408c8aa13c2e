package io.verbs4j.ibverbs;

import static io.verbs4j.ibverbs.abi.Constants.IBV_MW_TYPE_1;
import static io.verbs4j.ibverbs.abi.Constants.IBV_SEND_FENCE;
import static io.verbs4j.ibverbs.abi.Constants.IBV_SEND_INLINE;
import static io.verbs4j.ibverbs.abi.Constants.IBV_SEND_SIGNALED;
import static io.verbs4j.ibverbs.abi.Constants.IBV_SEND_SOLICITED;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.verbs4j.ibverbs.abi.ControlLayout.Mw;
import io.verbs4j.ibverbs.abi.DataLayout.BindInfo;
import io.verbs4j.ibverbs.abi.DataLayout.MwBind;
import io.verbs4j.ibverbs.abi.DataLayout.SendWr;
import io.verbs4j.ibverbs.abi.DataLayout.Sge;
import io.verbs4j.ibverbs.abi.DeviceLayout.Context;
import io.verbs4j.linux.Errno;
import io.verbs4j.linux.ErrnoException;
import io.verbs4j.linux.Pages;
import io.verbs4j.spi.Opcodes;
import io.verbs4j.spi.WorkQueue;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * Writes sends as {@code ibv_send_wr}. A short one goes inline, which saves the device from
 * fetching it, unless the driver's copy could fault or be made too early.
 */
final class SendRequests extends RequestList {
  private final NativeDomain domain;
  private final WorkQueue queue;
  private final boolean datagram;
  private final int passedFlags;
  private final MemorySegment bindType1;
  private int longestInline;
  private long lastFence = -1;

  /** The region that the last short request of a list came from. */
  private NativeDomain.@Nullable Region source;

  /** The address handle of the datagram that was last found to fit. */
  private long handle;

  SendRequests(NativeDomain domain, WorkQueue queue, boolean datagram) throws ErrnoException {
    super(domain.adapter(), Context.POST_SEND, SendWr.STRUCT, queue, queue.depth());
    this.domain = domain;
    this.queue = queue;
    this.datagram = datagram;
    Adapter adapter = domain.adapter();
    passedFlags = IBV_SEND_FENCE | (adapter.has(Quirk.NO_SOLICITED_FLAG) ? 0 : IBV_SEND_SOLICITED);
    bindType1 = Context.BIND_WINDOW.function(adapter.context);
  }

  /**
   * Turns automatic inlining on or off. A request that a paused device holds must fail if its
   * region closes, and so is not copied.
   */
  void setRunning(boolean running) {
    longestInline = running ? queue.maxInline() : 0;
  }

  /** The C flags for a request that was posted with {@code postFlags}. Core uses the same bits. */
  int flags(long sequence, int postFlags, boolean signalled) {
    if ((postFlags & IBV_SEND_FENCE) != 0) {
      lastFence = sequence;
    }
    return (postFlags & passedFlags) | (signalled ? IBV_SEND_SIGNALED : 0);
  }

  /**
   * Whether a request may be sent inline. From a fence on, a source may be the sink of a read that
   * has yet to fill it.
   */
  boolean mayGoInline(int opcode, int length) {
    return length <= longestInline
        && opcode <= Opcodes.SEND_WITH_IMMEDIATE
        && lastFence < queue.finished();
  }

  /** Writes a request with one buffer, which is not empty. */
  static void write(
      long request, long sequence, int opcode, int flags, long address, int length, int key) {
    SendWr.ID.set(request, RequestIds.ofSend(sequence));
    SendWr.BUFFER_COUNT.set(request, 1);
    SendWr.OPCODE.set(request, opcode);
    SendWr.FLAGS.set(request, flags);
    Sge.ADDRESS.set(buffersOf(request), address);
    Sge.LENGTH.set(buffersOf(request), length);
    Sge.KEY.set(buffersOf(request), key);
  }

  /** Writes a request with at least one byte from the heap. */
  static void writeInline(
      long request, long sequence, int opcode, int flags, byte[] data, int offset, int length) {
    long copy = buffersOf(request) + Sge.STRUCT.size();
    MemorySegment.copy(data, offset, Pages.ALL, JAVA_BYTE, copy, length);
    write(request, sequence, opcode, flags | IBV_SEND_INLINE, copy, length, 0);
  }

  /** Writes the first request as an empty write, whose address and key no peer looks at. */
  void writeMarker(long id) {
    writeHeader(first(), id, Opcodes.WRITE, IBV_SEND_SIGNALED, 0);
    writeRemote(first(), 0, 0);
    clearBuffer(buffersOf(first()));
  }

  /** Whether the request can be written: not a bind, nor a datagram whose handle is closed. */
  boolean fitsInList(WorkQueue from, int at, int opcode) {
    return datagram ? resolveHandle(from, at) : opcode != Opcodes.BIND_WINDOW;
  }

  /** Writes a request that fits, from its place in a batch or in core's queue. */
  void writeStored(long request, long sequence, WorkQueue from, long stored, int flags) {
    int at = from.at(stored);
    int opcode = from.opcode(at);
    int length = from.length(at);
    if (from.bufferCount(at) == 1) {
      long address = from.bufferAddress(at, 0);
      int key = from.bufferKey(at, 0);
      long bare = mayGoInline(opcode, length) ? bareAddress(key, address, length) : 0;
      int inline = bare == 0 ? 0 : IBV_SEND_INLINE;
      write(request, sequence, opcode, flags | inline, bare == 0 ? address : bare, length, key);
    } else if ((from.flags(at) & WorkQueue.INLINE) != 0 && length > 0) {
      int offset = from.inlineOffset(stored);
      writeInline(request, sequence, opcode, flags, from.inlineData(), offset, length);
    } else {
      int count = writeBuffers(buffersOf(request), from, at);
      writeHeader(request, RequestIds.ofSend(sequence), opcode, flags, count);
    }
    if (datagram) {
      writeDestination(request, from, at);
    } else if (opcode != Opcodes.SEND) {
      writeOperands(request, from, at, opcode);
    }
  }

  static void writeRemote(long request, long address, int key) {
    SendWr.REMOTE_ADDRESS.set(request, address);
    SendWr.REMOTE_KEY.set(request, key);
  }

  /** Whether the device will fetch and place nothing for a request that has been written. */
  static boolean needsNoBuffer(long request) {
    return (SendWr.FLAGS.get(request) & IBV_SEND_INLINE) != 0
        || SendWr.BUFFER_COUNT.get(request) == 0;
  }

  static void signal(long request) {
    SendWr.FLAGS.set(request, SendWr.FLAGS.get(request) | IBV_SEND_SIGNALED);
  }

  /**
   * Posts a signalled bind by itself, since a driver reads the window's current key from its
   * structure, which must then move on. Returns 0 or the error number.
   */
  int bind(long queuePair, long sequence, int at, NativeDomain.Window window) {
    int key = queue.remoteKey(at);
    int flags = flags(sequence, queue.flags(at), true);
    long request = first();
    synchronized (domain.bindLock) {
      NativeDomain.Region region = domain.region(queue.immediate(at));
      if (region == null) {
        return Errno.ENOENT;
      }
      int errno;
      // The call for type 1 picks the next tag itself, so another tag goes as a plain request.
      if (window.type == IBV_MW_TYPE_1 && (byte) key == (byte) (Mw.KEY.get(window.pointer) + 1)) {
        // Build the call's argument in the request's own bind members, which are as long, so that
        // the list's links stay intact.
        long bind = SendWr.WINDOW.address(request);
        MwBind.ID.set(bind, RequestIds.ofSend(sequence));
        MwBind.FLAGS.set(bind, flags);
        writeBindInfo(MwBind.BIND_INFO.address(bind), at, region);
        errno = Math.abs((int) Native.call(bindType1, queuePair, window.pointer, bind));
      } else {
        writeHeader(request, RequestIds.ofSend(sequence), Opcodes.BIND_WINDOW, flags, 0);
        SendWr.IMMEDIATE.set(request, 0);
        SendWr.WINDOW.set(request, window.pointer);
        SendWr.WINDOW_KEY.set(request, key);
        writeBindInfo(SendWr.BIND_INFO.address(request), at, region);
        errno = post(queuePair, 1);
      }
      if (errno == 0) {
        Mw.KEY.set(window.pointer, key);
      }
      return errno;
    }
  }

  /** Where a staged buffer can be copied from, or 0. Its region may have closed since. */
  private long bareAddress(int key, long address, int length) {
    NativeDomain.Region region = source;
    if (region == null || !region.hasKey(key)) {
      region = domain.region(key);
      source = region;
    }
    return region == null ? 0 : region.bareAddress(address, length);
  }

  private static long buffersOf(long request) {
    return request + SendWr.STRUCT.size();
  }

  private static void writeHeader(long request, long id, int opcode, int flags, int buffers) {
    SendWr.ID.set(request, id);
    SendWr.BUFFER_COUNT.set(request, buffers);
    SendWr.OPCODE.set(request, opcode);
    SendWr.FLAGS.set(request, flags);
  }

  private boolean resolveHandle(WorkQueue from, int at) {
    int number = (int) from.firstOperand(at);
    NativeDomain.Address address = domain.address(number);
    handle = address == null ? 0 : address.pointer;
    return address != null;
  }

  private void writeDestination(long request, WorkQueue from, int at) {
    SendWr.HANDLE.set(request, handle);
    SendWr.DESTINATION.set(request, from.secondOperand(at));
    SendWr.QUEUE_KEY.set(request, from.remoteKey(at));
    writeImmediate(request, from, at);
  }

  private static void writeImmediate(long request, WorkQueue from, int at) {
    SendWr.IMMEDIATE.set(request, Integer.reverseBytes(from.immediate(at)));
  }

  private static void writeOperands(long request, WorkQueue from, int at, int opcode) {
    switch (opcode) {
      case Opcodes.COMPARE_AND_SWAP, Opcodes.FETCH_AND_ADD -> {
        SendWr.ATOMIC_ADDRESS.set(request, from.remoteAddress(at));
        SendWr.ATOMIC_KEY.set(request, from.remoteKey(at));
        SendWr.COMPARE_OR_ADD.set(request, from.firstOperand(at));
        SendWr.SWAP.set(request, from.secondOperand(at));
      }
      case Opcodes.LOCAL_INVALIDATE, Opcodes.SEND_WITH_INVALIDATE ->
          SendWr.INVALIDATED_KEY.set(request, from.remoteKey(at));
      default -> {
        writeRemote(request, from.remoteAddress(at), from.remoteKey(at));
        writeImmediate(request, from, at);
      }
    }
  }

  private void writeBindInfo(long info, int at, NativeDomain.Region region) {
    BindInfo.REGION.set(info, region.pointer);
    BindInfo.ADDRESS.set(info, queue.remoteAddress(at));
    BindInfo.LENGTH.set(info, queue.firstOperand(at));
    BindInfo.ACCESS.set(info, queue.secondOperand(at));
  }
}
