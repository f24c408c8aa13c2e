package io.verbs4j.ibverbs;

import io.verbs4j.Access;
import io.verbs4j.AddressPath;
import io.verbs4j.RdmaException;
import io.verbs4j.RdmaException.Reason;
import io.verbs4j.ibverbs.abi.ControlLayout.AhAttr;
import io.verbs4j.ibverbs.abi.ControlLayout.Mr;
import io.verbs4j.ibverbs.abi.ControlLayout.Mw;
import io.verbs4j.ibverbs.abi.DeviceLayout.Context;
import io.verbs4j.ibverbs.abi.Paths;
import io.verbs4j.linux.Errno;
import io.verbs4j.linux.ErrnoException;
import io.verbs4j.spi.AddressDriver;
import io.verbs4j.spi.DomainDriver;
import io.verbs4j.spi.Memory;
import io.verbs4j.spi.QueuePairContext;
import io.verbs4j.spi.QueuePairDriver;
import io.verbs4j.spi.RegionDriver;
import io.verbs4j.spi.SharedQueueContext;
import io.verbs4j.spi.SharedQueueDriver;
import io.verbs4j.spi.WindowDriver;
import io.verbs4j.support.Headroom;
import io.verbs4j.support.NumberMap;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** A protection domain, and the C pointers of what its requests name by number. */
final class NativeDomain implements DomainDriver {
  /** A registration. */
  final class Region implements RegionDriver {
    final long pointer;
    private final int localKey;
    private final int remoteKey;
    private final boolean bindable;
    private final long address;
    private final long bareAddress;

    // None of borrowed memory, which the program may have unmapped.
    private final long copyableBytes;

    // Not volatile: passing through the domain's queue locks publishes this, before the memory is
    // freed.
    private boolean revoked;

    Region(long pointer, boolean bindable, MemorySegment segment, boolean borrowed, long address) {
      this.pointer = pointer;
      this.bindable = bindable;
      this.address = address;
      bareAddress = segment.address();
      copyableBytes = borrowed ? 0 : segment.byteSize();
      localKey = Mr.LOCAL_KEY.getInt(pointer);
      remoteKey = Mr.REMOTE_KEY.getInt(pointer);
    }

    @Override
    public int localKey() {
      return localKey;
    }

    @Override
    public int remoteKey() {
      return remoteKey;
    }

    /**
     * Whether the region has this key. False once it is revoked, since the device may then give the
     * key to another region.
     */
    boolean hasKey(int key) {
      return key == localKey && !revoked;
    }

    /** Where in this process to copy a buffer from, or 0 if that is not safe. */
    long bareAddress(long buffer, int length) {
      long offset = buffer - address;
      return offset >= 0 && offset <= copyableBytes - length ? bareAddress + offset : 0;
    }

    /**
     * Deregisters the region. Only the device knows whether a window is bound to it, and shows that
     * by refusing.
     */
    @Override
    public void revoke() {
      if (bindable) {
        synchronized (bindLock) {
          deregister();
        }
      } else {
        deregister();
      }
    }

    @Override
    public void close() {}

    private void deregister() {
      try {
        Call.IBV_DEREG_MR.status(pointer);
      } catch (ErrnoException e) {
        // A device that has been removed gives EIO, and touches no memory.
        if (e.errno() != Errno.EIO) {
          throw new IllegalStateException(
              "the region is still used, as by a window that is bound to it: " + e.getMessage(), e);
        }
      }
      regions.remove(localKey);
      revoked = true;
    }
  }

  /** A memory window. */
  final class Window implements WindowDriver {
    final long pointer;
    final int type;
    private final int firstKey;

    Window(long pointer, int type) {
      this.pointer = pointer;
      this.type = type;
      firstKey = Mw.KEY.getInt(pointer);
    }

    @Override
    public int key() {
      return firstKey;
    }

    @Override
    public void revoke() {
      windows.remove(windowIndex(firstKey));
    }

    @Override
    public void close() {
      try {
        freeWindow(adapter.context, pointer);
      } catch (ErrnoException e) {
        Errors.warn("cannot free a window of " + adapter.name, e);
      }
    }
  }

  /** An address handle. */
  final class Address implements AddressDriver {
    final long pointer;
    private final int number;

    Address(long pointer) {
      this.pointer = pointer;
      lastAddress = (lastAddress + 1) & Integer.MAX_VALUE;
      number = lastAddress;
    }

    @Override
    public int number() {
      return number;
    }

    @Override
    public void revoke() {
      addresses.remove(number);
    }

    @Override
    public void close() {
      Call.IBV_DESTROY_AH.quietly(pointer);
    }
  }

  final NativeDevice device;
  final long pointer;

  /** Held from looking up a bind's region until the driver has read it. */
  final Object bindLock = new Object();

  private final NumberMap<Region> regions = new NumberMap<>();
  private final NumberMap<Address> addresses = new NumberMap<>();
  private final NumberMap<Window> windows = new NumberMap<>();
  private final Adapter adapter;
  private int lastAddress;

  NativeDomain(NativeDevice device) throws RdmaException {
    this.device = device;
    adapter = device.adapter;
    try {
      pointer = Call.IBV_ALLOC_PD.pointer(adapter.context);
    } catch (ErrnoException e) {
      throw Errors.of("create a protection domain on " + adapter.name, e);
    }
  }

  static long allocateWindow(long context, long domain, int type) throws ErrnoException {
    if (Context.ALLOC_WINDOW.get(context) == 0) {
      throw new ErrnoException("ibv_alloc_mw", Errno.EOPNOTSUPP);
    }
    return Native.pointer("ibv_alloc_mw", Context.ALLOC_WINDOW.function(context), domain, type);
  }

  static void freeWindow(long context, long window) throws ErrnoException {
    Native.status("ibv_dealloc_mw", Context.FREE_WINDOW.function(context), window);
  }

  @Nullable Window window(int key) {
    return windows.get(windowIndex(key));
  }

  Adapter adapter() {
    return device.adapter;
  }

  @Nullable Region region(int key) {
    return regions.get(key);
  }

  @Nullable Address address(int number) {
    return addresses.get(number);
  }

  @Override
  public RegionDriver register(
      MemorySegment segment, @Nullable Memory memory, long address, int access)
      throws RdmaException {
    checkAddress(segment, address);
    try {
      // Leave some lockable memory free: a NIC's queues are pinned too, and new connections need
      // them.
      boolean pins = (access & Access.ON_DEMAND.code()) == 0;
      String shortage = pins ? Headroom.LOCKED_BYTES.take(segment.byteSize()) : null;
      if (shortage != null) {
        throw new ErrnoException(shortage, Errno.ENOMEM);
      }
      boolean bindable = (access & Access.WINDOW_BIND.code()) != 0;
      Region region =
          new Region(
              Call.IBV_REG_MR_IOVA2.pointer(
                  pointer, segment.address(), segment.byteSize(), address, nativeAccess(access)),
              bindable,
              segment,
              memory == null,
              address);
      regions.add(region.localKey, region);
      return region;
    } catch (ErrnoException e) {
      String action = "register " + segment.byteSize() + " bytes with " + adapter.name;
      throw e.errno() == Errno.EFAULT && memory == null
          ? Errors.ofUnpinnable(action, e)
          : Errors.ofPinning(action, e);
    }
  }

  @Override
  public WindowDriver newWindow(int type) throws RdmaException {
    try {
      Window window = new Window(allocateWindow(adapter.context, pointer, type), type);
      windows.add(windowIndex(window.firstKey), window);
      return window;
    } catch (ErrnoException e) {
      throw Errors.of("create a window on " + adapter.name, e);
    }
  }

  @Override
  public AddressDriver newAddress(AddressPath path) throws RdmaException {
    try (Arena arena = Arena.ofConfined()) {
      long attributes = AhAttr.STRUCT.allocate(arena);
      Paths.write(attributes, path);
      Address address = new Address(Call.IBV_CREATE_AH.pointer(pointer, attributes));
      addresses.add(address.number, address);
      return address;
    } catch (ErrnoException e) {
      adapter.checkActive(path.port(), path.port());
      throw Errors.of("create a handle for the " + path + " of " + adapter.name, e);
    }
  }

  @Override
  public SharedQueueDriver newSharedQueue(SharedQueueContext context) throws RdmaException {
    return new NativeSharedQueue(this, context);
  }

  @Override
  public QueuePairDriver newQueuePair(QueuePairContext context) throws RdmaException {
    return new NativeQueuePair(this, context);
  }

  @Override
  public void close() {
    device.dispose(() -> Call.IBV_DEALLOC_PD.quietly(pointer));
  }

  private void checkAddress(MemorySegment segment, long address) throws RdmaException {
    if (address != segment.address() && adapter.has(Quirk.ONLY_VIRTUAL_ADDRESSES)) {
      // The driver would take the call and ignore the address.
      throw new RdmaException(
          Reason.UNSUPPORTED,
          adapter.name + " addresses a region only by its virtual address",
          "register it without ZERO_BASED or an address",
          null);
    }
    if ((address - segment.address()) % IbverbsProvider.pageSize() != 0) {
      throw new RdmaException(
          Reason.UNSUPPORTED,
          "the kernel needs a region's address to lie as far into a page as its memory does",
          "align both to " + IbverbsProvider.pageSize() + " bytes",
          null);
    }
  }

  private int nativeAccess(int access) {
    // The address of 0 says zero-based already, and few drivers take the flag for a region.
    int flags = access & ~(Access.READ_SINK.code() | Access.ZERO_BASED.code());
    // Relaxed writes may pass each other, even on the same bytes. Reads have no order to lose.
    if ((access & Access.LOCAL_WRITE.code()) == 0) {
      flags |= Access.RELAXED_ORDERING.code();
    }
    boolean writtenByResponses = adapter.iwarp && (access & Access.READ_SINK.code()) != 0;
    return writtenByResponses ? flags | Access.REMOTE_WRITE.code() : flags;
  }

  private static int windowIndex(int key) {
    return key >>> 8;
  }
}
