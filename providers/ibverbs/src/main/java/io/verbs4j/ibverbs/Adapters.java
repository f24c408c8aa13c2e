package io.verbs4j.ibverbs;

import io.verbs4j.RdmaException;
import io.verbs4j.RdmaException.Reason;
import io.verbs4j.ibverbs.abi.DeviceLayout.Context;
import io.verbs4j.ibverbs.abi.DeviceLayout.DeviceEntry;
import io.verbs4j.linux.Errno;
import io.verbs4j.linux.ErrnoException;
import io.verbs4j.linux.Pages;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Finds the devices. librdmacm works only with contexts of its own, so those are taken and never
 * closed. A device that it does not offer is opened directly, and lacks the connection manager.
 */
final class Adapters {
  private static final String NO_DEVICE_REMEDY =
      "check that 'ibv_devices' lists one, that its driver is installed (ibverbs-providers on"
          + " Debian), and that a container is given /dev/infiniband";

  private static final Map<String, Adapter> BY_NAME = new HashMap<>();
  private static final Set<Long> HELD_CONTEXTS = new HashSet<>();

  private Adapters() {}

  static synchronized List<Adapter> list(Consumer<String> skipped) throws RdmaException {
    long list;
    try {
      list = Call.IBV_GET_DEVICE_LIST.pointer(0);
    } catch (ErrnoException e) {
      throw new RdmaException(
              Reason.NO_DEVICE,
              "the kernel offers no RDMA device (" + e.getMessage() + ")",
              "run 'modprobe ib_uverbs', and " + NO_DEVICE_REMEDY,
              e)
          .initErrno(e.errno());
    }
    try {
      List<Long> devices = pointers(list);
      BY_NAME.keySet().retainAll(devices.stream().map(Adapters::nameOf).toList());
      if (devices.isEmpty()) {
        throw new RdmaException(
            Reason.NO_DEVICE, "the kernel offers no RDMA device", NO_DEVICE_REMEDY, null);
      }
      return open(devices, skipped);
    } finally {
      Call.IBV_FREE_DEVICE_LIST.plain(list, 0, 0);
    }
  }

  /** The device that the last listing found under a name. */
  static synchronized @Nullable Adapter listed(String name) {
    return BY_NAME.get(name);
  }

  static String nameOfContext(long context) {
    return nameOf(Context.DEVICE.get(context));
  }

  private static List<Adapter> open(List<Long> devices, Consumer<String> skipped) {
    List<Adapter> adapters = new ArrayList<>();
    for (long device : devices) {
      String name = nameOf(device);
      try {
        Adapter adapter = BY_NAME.get(name);
        // A device that was removed and added again has the same name, but a new C structure.
        if (adapter == null || Context.DEVICE.get(adapter.context) != device) {
          adapter = open(device);
          BY_NAME.put(name, adapter);
        }
        adapters.add(adapter);
      } catch (RdmaException e) {
        skipped.accept(name + ": " + e.getMessage());
      }
    }
    adapters.sort(Comparator.comparing(adapter -> adapter.name));
    return adapters;
  }

  private static Adapter open(long device) throws RdmaException {
    RdmaException managerProblem = null;
    long context;
    try {
      context = managersContext(device);
    } catch (RdmaException e) {
      managerProblem = e;
      context = ownContext(device);
    }
    return new Adapter(nameOf(device), context, managerProblem);
  }

  private static long managersContext(long device) throws RdmaException {
    Library.MANAGER.load();
    try {
      long list = Call.RDMA_GET_DEVICES.pointer(0);
      List<Long> contexts = pointers(list);
      // Keep the first list that names a context, or librdmacm may close that context.
      if (!HELD_CONTEXTS.addAll(contexts)) {
        Call.RDMA_FREE_DEVICES.plain(list, 0, 0);
      }
      for (long context : contexts) {
        if (Context.DEVICE.get(context) == device) {
          return context;
        }
      }
      throw new ErrnoException(Call.RDMA_GET_DEVICES.symbol(), Errno.ENODEV);
    } catch (ErrnoException e) {
      throw ConnectionManager.unusable(e);
    }
  }

  private static long ownContext(long device) throws RdmaException {
    for (long context : HELD_CONTEXTS) {
      if (Context.DEVICE.get(context) == device) {
        return context;
      }
    }
    try {
      long context = Call.IBV_OPEN_DEVICE.pointer(device);
      HELD_CONTEXTS.add(context);
      return context;
    } catch (ErrnoException e) {
      throw Errors.of("open it", e, "check access to /dev/infiniband/uverbs*");
    }
  }

  private static String nameOf(long device) {
    return Pages.ALL.getString(DeviceEntry.NAME.address(device));
  }

  private static List<Long> pointers(long list) {
    List<Long> pointers = new ArrayList<>();
    for (long at = list; Native.readPointer(at) != 0; at += Long.BYTES) {
      pointers.add(Native.readPointer(at));
    }
    return pointers;
  }
}
