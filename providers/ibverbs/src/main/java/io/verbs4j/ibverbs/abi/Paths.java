package io.verbs4j.ibverbs.abi;

import static io.verbs4j.ibverbs.abi.Constants.IBV_MTU_256;

import io.verbs4j.AddressPath;
import io.verbs4j.Gid;
import io.verbs4j.ibverbs.abi.ControlLayout.AhAttr;

/** Converts paths and MTUs to and from their C forms. */
public final class Paths {
  private static final int SMALLEST_MTU = 256;

  private Paths() {}

  public static int mtuBytes(int code) {
    return SMALLEST_MTU << (code - IBV_MTU_256);
  }

  public static int mtuCode(int bytes) {
    return IBV_MTU_256 + Integer.numberOfTrailingZeros(bytes / SMALLEST_MTU);
  }

  public static void write(long to, AddressPath path) {
    Gid gid = path.gid();
    if (gid != null) {
      AhAttr.GLOBAL.set(to, 1);
      AhAttr.GID.setBytes(to, gid.toBytes());
      // C cannot leave the choice to the device.
      AhAttr.GID_INDEX.set(to, Math.max(0, path.gidIndex()));
      AhAttr.FLOW_LABEL.set(to, path.flowLabel());
      AhAttr.HOP_LIMIT.set(to, path.hopLimit());
      AhAttr.TRAFFIC_CLASS.set(to, path.trafficClass());
    }
    AhAttr.LID.set(to, path.lid());
    AhAttr.SERVICE_LEVEL.set(to, path.serviceLevel());
    AhAttr.PATH_BITS.set(to, path.pathBits());
    AhAttr.RATE.set(to, path.staticRate());
    AhAttr.PORT.set(to, path.port());
  }

  public static AddressPath read(long from) {
    AddressPath path =
        AhAttr.GLOBAL.get(from) == 0
            ? AddressPath.toLid(0)
            : AddressPath.to(Gid.of(AhAttr.GID.getBytes(from)))
                .withGidIndex(AhAttr.GID_INDEX.getInt(from))
                .withFlowLabel(AhAttr.FLOW_LABEL.getInt(from) & 0xF_FFFF)
                .withHopLimit(AhAttr.HOP_LIMIT.getInt(from))
                .withTrafficClass(AhAttr.TRAFFIC_CLASS.getInt(from));
    return path.withLid(AhAttr.LID.getInt(from))
        .withServiceLevel(AhAttr.SERVICE_LEVEL.getInt(from) & 0xF)
        .withPathBits(AhAttr.PATH_BITS.getInt(from) & 0x7F)
        .withStaticRate(AhAttr.RATE.getInt(from))
        .withPort(Math.max(1, AhAttr.PORT.getInt(from)));
  }
}
