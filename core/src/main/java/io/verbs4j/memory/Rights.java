package io.verbs4j.memory;

import io.verbs4j.Access;
import io.verbs4j.DeviceInfo;
import io.verbs4j.Feature;
import io.verbs4j.RdmaException;
import io.verbs4j.values.Checks;
import java.util.Collections;
import java.util.EnumSet;
import java.util.Set;

/** Sets of {@link Access} rights as bits, and the rules among them. */
public final class Rights {
  public static final int LOCAL_WRITE = Access.LOCAL_WRITE.code();
  public static final int READ_SINK = Access.READ_SINK.code();
  public static final int REMOTE_CHANGE = Access.REMOTE_WRITE.code() | Access.REMOTE_ATOMIC.code();
  public static final int REMOTE = REMOTE_CHANGE | Access.REMOTE_READ.code();

  private Rights() {}

  public static int checked(DeviceInfo device, Access... access) throws RdmaException {
    int rights = 0;
    for (Access right : access) {
      rights |= right.code();
    }
    int needingWrite = rights & (REMOTE_CHANGE | READ_SINK);
    if (needingWrite != 0 && (rights & LOCAL_WRITE) == 0) {
      throw new IllegalArgumentException(asSet(needingWrite) + " needs LOCAL_WRITE as well");
    }
    if (has(rights, Access.ON_DEMAND)) {
      Checks.supported(device, Feature.ON_DEMAND_PAGING);
    }
    return rights;
  }

  public static boolean has(int rights, Access right) {
    return (rights & right.code()) != 0;
  }

  public static Set<Access> asSet(int rights) {
    Set<Access> set = EnumSet.allOf(Access.class);
    set.removeIf(right -> !has(rights, right));
    return Collections.unmodifiableSet(set);
  }
}
