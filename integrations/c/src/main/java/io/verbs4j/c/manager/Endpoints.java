package io.verbs4j.c.manager;

import static io.verbs4j.ibverbs.abi.Constants.RAI_PASSIVE;
import static io.verbs4j.linux.Errno.EIO;

import io.verbs4j.ibverbs.abi.ControlLayout.QpInit;
import io.verbs4j.ibverbs.abi.Field;
import io.verbs4j.ibverbs.abi.ManagerLayout.AddrInfo;
import io.verbs4j.ibverbs.abi.ManagerLayout.CmId;
import java.io.IOException;
import java.lang.foreign.Arena;

/** The calls that make a synchronous id ready in one step. */
public final class Endpoints {
  private Endpoints() {}

  public static long create(long idTo, long info, long pd, long init)
      throws IOException, InterruptedException {
    Id id = Id.create(0, 0, AddrInfo.SPACE.getInt(info));
    // The result stays a failure if anything throws.
    long result = -EIO;
    try {
      int type = AddrInfo.TYPE.getInt(info);
      if (type != 0 && type != id.type().code()) {
        throw new UnsupportedOperationException(
            "the port space " + id.space + " has only queue pairs of type " + id.type());
      }
      if (init != 0) {
        QpInit.TYPE.set(init, id.type().code());
      }
      result =
          (AddrInfo.FLAGS.get(info) & RAI_PASSIVE) != 0
              ? bind(id, info, pd, init)
              : resolve(id, info, pd, init);
    } finally {
      if (result != 0) {
        destroy(id);
      }
    }
    Field.POINTER.set(idTo, result == 0 ? id.address : 0);
    return result;
  }

  public static long destroy(Id id) throws InterruptedException {
    IdQueues.destroyQp(id);
    IdQueues.destroySrq(id);
    return id.destroy();
  }

  public static long takeRequest(Id listener, long idTo) throws IOException, InterruptedException {
    if (!listener.isSynchronous() || listener.stage != Id.Stage.LISTENING) {
      throw new IllegalStateException("only a synchronous id that listens has requests to get");
    }
    DeliveredEvent event = listener.nextEvent();
    if (event == null) {
      return listener.channel().await();
    }
    Id id = event.id();
    CmId.EVENT.set(listener.address, 0);
    CmId.EVENT.set(id.address, event.address);
    if (listener.template() != 0) {
      try (Arena arena = Arena.ofConfined()) {
        long init = QpInit.STRUCT.allocate(arena);
        QpInit.STRUCT.copy(listener.template(), init);
        IdQueues.createQp(id, CmId.DOMAIN.get(listener.address), init);
      } catch (IOException | RuntimeException e) {
        id.destroy();
        throw e;
      }
    }
    Field.POINTER.set(idTo, id.address);
    return 0;
  }

  private static long bind(Id id, long info, long pd, long init) throws IOException {
    CmId.DOMAIN.set(id.address, pd);
    if (init != 0) {
      id.keepTemplate(init);
    }
    return Binding.bind(id, AddrInfo.SOURCE.get(info));
  }

  private static long resolve(Id id, long info, long pd, long init)
      throws IOException, InterruptedException {
    long result =
        Addressing.resolveAddress(id, AddrInfo.SOURCE.get(info), AddrInfo.DESTINATION.get(info));
    result = result != 0 ? result : Addressing.resolveRoute(id);
    return result != 0 || init == 0 ? result : IdQueues.createQp(id, pd, init);
  }
}
