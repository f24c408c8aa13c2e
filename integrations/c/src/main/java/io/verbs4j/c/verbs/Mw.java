package io.verbs4j.c.verbs;

import static io.verbs4j.ibverbs.abi.Constants.IBV_MW_TYPE_1;
import static io.verbs4j.ibverbs.abi.Constants.IBV_MW_TYPE_2;
import static io.verbs4j.ibverbs.abi.Constants.IBV_WR_BIND_MW;
import static io.verbs4j.linux.Errno.ENOMEM;

import io.verbs4j.MemoryWindow;
import io.verbs4j.RdmaException;
import io.verbs4j.ibverbs.abi.ControlLayout;
import io.verbs4j.ibverbs.abi.DataLayout.BindInfo;
import io.verbs4j.ibverbs.abi.DataLayout.MwBind;
import io.verbs4j.ibverbs.abi.DataLayout.SendWr;
import java.lang.foreign.Arena;

/** An {@code ibv_mw}. */
public final class Mw extends ContextObject {
  final MemoryWindow window;

  private Mw(Pd pd, MemoryWindow window, int type) {
    super(pd.context, ControlLayout.Mw.STRUCT.size());
    this.window = window;
    ControlLayout.Mw.DOMAIN.set(address, pd.address);
    ControlLayout.Mw.KEY.set(address, window.remoteKey());
    ControlLayout.Mw.TYPE.set(address, type);
  }

  public static Mw allocate(Pd pd, int type) throws RdmaException {
    if (type != IBV_MW_TYPE_1 && type != IBV_MW_TYPE_2) {
      throw new IllegalArgumentException("a window's type is 1 or 2, not " + type);
    }
    return new Mw(
        pd,
        pd.domain()
            .newWindow(type == IBV_MW_TYPE_1 ? MemoryWindow.Type.ONE : MemoryWindow.Type.TWO),
        type);
  }

  public static Mw at(long address) {
    return at(address, Mw.class);
  }

  /** Posts the bind of a type 1 window, and stores its next key. Needs no lock. */
  public long bind(Qp qp, long bind) throws RdmaException {
    int key = ControlLayout.Mw.KEY.getInt(address);
    int next = (key & ~0xFF) | ((key + 1) & 0xFF);
    try (Arena arena = Arena.ofConfined()) {
      long request = SendWr.STRUCT.allocate(arena);
      SendWr.ID.set(request, MwBind.ID.get(bind));
      SendWr.OPCODE.set(request, IBV_WR_BIND_MW);
      SendWr.FLAGS.set(request, MwBind.FLAGS.get(bind));
      SendWr.WINDOW.set(request, address);
      SendWr.WINDOW_KEY.set(request, next);
      BindInfo.STRUCT.copy(MwBind.BIND_INFO.address(bind), SendWr.BIND_INFO.address(request));
      if (!qp.tryPostSend(request)) {
        return -ENOMEM;
      }
    }
    ControlLayout.Mw.KEY.set(address, next);
    return 0;
  }

  @Override
  void close() {
    window.close();
  }
}
