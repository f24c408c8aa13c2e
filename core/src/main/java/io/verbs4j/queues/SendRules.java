package io.verbs4j.queues;

import io.verbs4j.Device;
import io.verbs4j.DeviceInfo;
import io.verbs4j.Feature;
import io.verbs4j.Limit;
import io.verbs4j.PostFlags;
import io.verbs4j.QueuePairType;
import io.verbs4j.RdmaException;
import io.verbs4j.memory.Rights;
import io.verbs4j.spi.Opcodes;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Which requests a queue pair's send queue takes. A request that breaks a rule is refused at the
 * call.
 */
public final class SendRules {
  private static final String[] NAMES = {
    "a write", "a write with immediate", "a send", "a send with immediate", "a read",
    "a compare-and-swap", "a fetch-and-add", "an invalidation", "a bind", "a send with invalidate"
  };

  public final boolean datagram;
  private final QueuePairType type;
  private final DeviceInfo device;
  private final Set<Feature> required;

  // A bit for each opcode that is allowed without a destination, and the same for with one.
  private final int opcodes;
  private final int addressedOpcodes;
  private final int flags;
  private final int longest;

  SendRules(Device opened, QueuePairShape shape) throws RdmaException {
    type = shape.type();
    device = opened.info();
    required = shape.required();
    datagram = type == QueuePairType.UNRELIABLE_DATAGRAM;
    int allowed = 0;
    for (int opcode = 0; opcode < NAMES.length; opcode++) {
      allowed |= refusal(opcode) == null ? 1 << opcode : 0;
    }
    opcodes = datagram ? 0 : allowed;
    addressedOpcodes = datagram ? allowed : 0;
    int fence = type == QueuePairType.RELIABLE_CONNECTED ? PostFlags.FENCE : 0;
    flags = PostFlags.UNSIGNALLED | PostFlags.SOLICITED | fence;
    longest =
        datagram
            ? opened.port(shape.port()).mtu()
            : (int) Math.min(Integer.MAX_VALUE, device.limit(Limit.MESSAGE_BYTES));
  }

  public void check(int opcode, int postFlags, long length, boolean addressed) {
    int allowed = addressed ? addressedOpcodes : opcodes;
    if ((allowed & 1 << opcode) == 0 || (postFlags & ~flags) != 0 || length > longest) {
      throw breach(opcode, postFlags, length);
    }
  }

  public void checkWindow(Feature kind) {
    if (!required.contains(kind)) {
      throw new UnsupportedOperationException(notRequired(Opcodes.BIND_WINDOW, kind));
    }
  }

  public void checkReadScatter() {
    if (!device.has(Feature.READ_SCATTER)) {
      throw new UnsupportedOperationException(device.name() + " lacks " + Feature.READ_SCATTER);
    }
  }

  public static long aligned(long atomicAddress) {
    if ((atomicAddress & 7) != 0) {
      throw new IllegalArgumentException("the address of an atomic must be a multiple of 8");
    }
    return atomicAddress;
  }

  /** The rights that a request needs on its local buffers. */
  public static int localRights(int opcode) {
    return opcode == Opcodes.READ
        ? Rights.READ_SINK
        : Opcodes.fetches(opcode) ? Rights.LOCAL_WRITE : 0;
  }

  private RuntimeException breach(int opcode, int postFlags, long length) {
    String refusal = refusal(opcode);
    if (refusal != null) {
      return new UnsupportedOperationException(refusal);
    }
    if ((postFlags & ~flags) != 0) {
      return new IllegalArgumentException(
          (postFlags & ~flags) == PostFlags.FENCE
              ? "only a reliable queue pair takes a fence"
              : "unknown post flags " + postFlags);
    }
    if (length > longest) {
      return new IllegalArgumentException(
          "%s bytes are more than the %s of %s, which is %s"
              .formatted(length, datagram ? "MTU" : "MESSAGE_BYTES limit", device.name(), longest));
    }
    return new IllegalArgumentException(
        datagram ? "a datagram needs a destination" : "only a datagram takes a destination");
  }

  private @Nullable String refusal(int opcode) {
    boolean fits =
        switch (type) {
          case RELIABLE_CONNECTED -> true;
          case UNRELIABLE_CONNECTED -> !Opcodes.fetches(opcode);
          case UNRELIABLE_DATAGRAM ->
              opcode == Opcodes.SEND || opcode == Opcodes.SEND_WITH_IMMEDIATE;
        };
    if (!fits) {
      return "a queue pair of type " + type + " cannot run " + NAMES[opcode];
    }
    return switch (opcode) {
      case Opcodes.WRITE -> offered(Feature.RDMA_WRITE);
      case Opcodes.READ -> offered(Feature.RDMA_READ);
      case Opcodes.WRITE_WITH_IMMEDIATE -> stated(opcode, Feature.WRITE_WITH_IMMEDIATE);
      case Opcodes.SEND_WITH_IMMEDIATE -> stated(opcode, Feature.SEND_WITH_IMMEDIATE);
      case Opcodes.COMPARE_AND_SWAP, Opcodes.FETCH_AND_ADD -> stated(opcode, Feature.ATOMICS);
      case Opcodes.LOCAL_INVALIDATE -> stated(opcode, Feature.WINDOWS_TYPE_2);
      case Opcodes.SEND_WITH_INVALIDATE ->
          required.contains(Feature.WINDOWS_TYPE_2)
              ? offered(Feature.SEND_WITH_INVALIDATE)
              : stated(opcode, Feature.SEND_WITH_INVALIDATE);
      default -> null;
    };
  }

  private @Nullable String offered(Feature feature) {
    return device.has(feature) ? null : device.name() + " lacks " + feature;
  }

  private @Nullable String stated(int opcode, Feature feature) {
    return required.contains(feature) ? null : notRequired(opcode, feature);
  }

  private static String notRequired(int opcode, Feature feature) {
    return NAMES[opcode] + " needs a queue pair that was built with require(" + feature + ")";
  }
}
