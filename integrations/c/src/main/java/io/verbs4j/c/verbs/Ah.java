package io.verbs4j.c.verbs;

import io.verbs4j.AddressHandle;
import io.verbs4j.AddressPath;
import io.verbs4j.RdmaException;
import io.verbs4j.ibverbs.abi.ControlLayout;
import io.verbs4j.ibverbs.abi.ControlLayout.AhAttr;
import io.verbs4j.ibverbs.abi.Paths;

/** An {@code ibv_ah}. */
public final class Ah extends ContextObject {
  private final Pd pd;
  final AddressHandle handle;

  private Ah(Pd pd, AddressHandle handle) {
    super(pd.context, ControlLayout.Ah.STRUCT.size());
    this.pd = pd;
    this.handle = handle;
    ControlLayout.Ah.DOMAIN.set(address, pd.address);
  }

  public static Ah create(Pd pd, AddressPath path) throws RdmaException {
    return new Ah(pd, pd.domain().newAddressHandle(path));
  }

  public static Ah at(long address) {
    return at(address, Ah.class);
  }

  /** Fills an {@code ibv_ah_attr}. */
  public static long describe(AddressPath path, long to) {
    AhAttr.STRUCT.clear(to);
    Paths.write(to, path);
    return 0;
  }

  boolean isIn(Pd domain) {
    return pd.equals(domain);
  }

  AddressPath path() {
    return handle.path();
  }

  @Override
  void close() {
    handle.close();
  }
}
