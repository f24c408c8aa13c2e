package io.verbs4j.ibverbs.abi;

import static io.verbs4j.ibverbs.abi.Constants.IBV_MIG_ARMED;
import static io.verbs4j.ibverbs.abi.Constants.IBV_MIG_MIGRATED;
import static io.verbs4j.ibverbs.abi.Constants.IBV_MIG_REARM;
import static io.verbs4j.ibverbs.abi.Constants.IBV_QP_ACCESS_FLAGS;
import static io.verbs4j.ibverbs.abi.Constants.IBV_QP_ALT_PATH;
import static io.verbs4j.ibverbs.abi.Constants.IBV_QP_AV;
import static io.verbs4j.ibverbs.abi.Constants.IBV_QP_DEST_QPN;
import static io.verbs4j.ibverbs.abi.Constants.IBV_QP_EN_SQD_ASYNC_NOTIFY;
import static io.verbs4j.ibverbs.abi.Constants.IBV_QP_MAX_DEST_RD_ATOMIC;
import static io.verbs4j.ibverbs.abi.Constants.IBV_QP_MAX_QP_RD_ATOMIC;
import static io.verbs4j.ibverbs.abi.Constants.IBV_QP_MIN_RNR_TIMER;
import static io.verbs4j.ibverbs.abi.Constants.IBV_QP_PATH_MIG_STATE;
import static io.verbs4j.ibverbs.abi.Constants.IBV_QP_PATH_MTU;
import static io.verbs4j.ibverbs.abi.Constants.IBV_QP_PKEY_INDEX;
import static io.verbs4j.ibverbs.abi.Constants.IBV_QP_PORT;
import static io.verbs4j.ibverbs.abi.Constants.IBV_QP_QKEY;
import static io.verbs4j.ibverbs.abi.Constants.IBV_QP_RETRY_CNT;
import static io.verbs4j.ibverbs.abi.Constants.IBV_QP_RNR_RETRY;
import static io.verbs4j.ibverbs.abi.Constants.IBV_QP_RQ_PSN;
import static io.verbs4j.ibverbs.abi.Constants.IBV_QP_SQ_PSN;
import static io.verbs4j.ibverbs.abi.Constants.IBV_QP_TIMEOUT;

import io.verbs4j.Access;
import io.verbs4j.AddressPath;
import io.verbs4j.Attribute;
import io.verbs4j.Attributes;
import io.verbs4j.ConnectionOptions;
import io.verbs4j.ibverbs.abi.ControlLayout.QpAttr;
import io.verbs4j.spi.TimerCodes;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.function.IntFunction;
import java.util.function.ToIntFunction;
import java.util.stream.Collectors;

/** Converts between {@link Attributes} and {@code ibv_qp_attr} with its mask. */
public final class QueuePairAttributes {
  private static final int SEQUENCE_MASK = 0xFF_FFFF;
  private static final List<Access> REMOTE_RIGHTS =
      List.of(Access.REMOTE_WRITE, Access.REMOTE_READ, Access.REMOTE_ATOMIC);

  private record Mapping<T>(
      Attribute<T> attribute,
      int bit,
      Field field,
      ToIntFunction<T> encode,
      IntFunction<T> decode) {
    int write(long to, Attributes attributes) {
      if (!attributes.has(attribute)) {
        return 0;
      }
      field.set(to, encode.applyAsInt(attributes.get(attribute)));
      return bit;
    }

    Attributes read(long from, int mask, Attributes others) {
      return (mask & bit) == 0 ? others : others.with(attribute, decode.apply(field.getInt(from)));
    }
  }

  private static final List<Mapping<?>> MAPPINGS =
      List.of(
          number(Attribute.PARTITION_INDEX, IBV_QP_PKEY_INDEX, QpAttr.PARTITION, -1),
          number(Attribute.PORT, IBV_QP_PORT, QpAttr.PORT, -1),
          number(Attribute.QUEUE_KEY, IBV_QP_QKEY, QpAttr.QUEUE_KEY, -1),
          number(Attribute.PEER_NUMBER, IBV_QP_DEST_QPN, QpAttr.PEER, SEQUENCE_MASK),
          number(Attribute.RECEIVE_SEQUENCE, IBV_QP_RQ_PSN, QpAttr.RECEIVE_SEQUENCE, SEQUENCE_MASK),
          number(Attribute.SEND_SEQUENCE, IBV_QP_SQ_PSN, QpAttr.SEND_SEQUENCE, SEQUENCE_MASK),
          number(Attribute.INITIATOR_DEPTH, IBV_QP_MAX_QP_RD_ATOMIC, QpAttr.INITIATOR_DEPTH, -1),
          number(
              Attribute.RESPONDER_RESOURCES,
              IBV_QP_MAX_DEST_RD_ATOMIC,
              QpAttr.RESPONDER_RESOURCES,
              -1),
          number(Attribute.RETRY_COUNT, IBV_QP_RETRY_CNT, QpAttr.RETRIES, 7),
          number(Attribute.RNR_RETRY_COUNT, IBV_QP_RNR_RETRY, QpAttr.RNR_RETRIES, 7),
          new Mapping<>(
              Attribute.PATH_MTU, IBV_QP_PATH_MTU, QpAttr.MTU, Paths::mtuCode, Paths::mtuBytes),
          new Mapping<>(
              Attribute.RNR_TIMER,
              IBV_QP_MIN_RNR_TIMER,
              QpAttr.RNR_TIMER,
              TimerCodes::rnrCode,
              TimerCodes::rnrTimer),
          new Mapping<>(
              Attribute.ACK_TIMEOUT,
              IBV_QP_TIMEOUT,
              QpAttr.TIMEOUT,
              TimerCodes::ackCode,
              TimerCodes::ackTimeout),
          new Mapping<Boolean>(
              Attribute.NOTIFY_WHEN_DRAINED,
              IBV_QP_EN_SQD_ASYNC_NOTIFY,
              QpAttr.NOTIFY_DRAINED,
              notify -> notify ? 1 : 0,
              code -> code != 0),
          new Mapping<>(
              Attribute.ACCESS,
              IBV_QP_ACCESS_FLAGS,
              QpAttr.ACCESS,
              QueuePairAttributes::accessCode,
              QueuePairAttributes::access),
          new Mapping<>(
              Attribute.MIGRATION,
              IBV_QP_PATH_MIG_STATE,
              QpAttr.MIGRATION,
              QueuePairAttributes::migrationCode,
              QueuePairAttributes::migration));

  private QueuePairAttributes() {}

  /**
   * Writes changes and returns their mask.
   *
   * @param all the changes together with the earlier values, two of which an alternate path needs
   */
  public static int write(long to, Attributes changes, Attributes all) {
    int mask = 0;
    for (Mapping<?> mapping : MAPPINGS) {
      mask |= mapping.write(to, changes);
    }
    if (changes.has(Attribute.PATH)) {
      Paths.write(QpAttr.PATH.address(to), changes.get(Attribute.PATH));
      mask |= IBV_QP_AV;
    }
    if (changes.has(Attribute.ALTERNATE_PATH)) {
      AddressPath path = changes.get(Attribute.ALTERNATE_PATH);
      Duration timeout =
          all.getOrDefault(Attribute.ACK_TIMEOUT, ConnectionOptions.DEFAULT.ackTimeout());
      Paths.write(QpAttr.ALTERNATE_PATH.address(to), path);
      QpAttr.ALTERNATE_PORT.set(to, path.port());
      QpAttr.ALTERNATE_PARTITION.set(to, all.getOrDefault(Attribute.PARTITION_INDEX, 0));
      QpAttr.ALTERNATE_TIMEOUT.set(to, TimerCodes.ackCode(timeout));
      mask |= IBV_QP_ALT_PATH;
    }
    return mask;
  }

  /** The mask of those among the attributes whose values a device may have changed. */
  public static int adjustable(Attributes set) {
    int mask = 0;
    for (Mapping<?> mapping : MAPPINGS) {
      mask |= set.has(mapping.attribute) ? mapping.bit : 0;
    }
    int depths = IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_MAX_DEST_RD_ATOMIC;
    int timers = IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MIN_RNR_TIMER | IBV_QP_TIMEOUT;
    return mask & (depths | timers | IBV_QP_PATH_MTU);
  }

  public static Attributes read(long from, int mask) {
    Attributes attributes = Attributes.NONE;
    for (Mapping<?> mapping : MAPPINGS) {
      attributes = mapping.read(from, mask, attributes);
    }
    if ((mask & IBV_QP_AV) != 0) {
      attributes = attributes.with(Attribute.PATH, Paths.read(QpAttr.PATH.address(from)));
    }
    if ((mask & IBV_QP_ALT_PATH) != 0) {
      attributes =
          attributes.with(
              Attribute.ALTERNATE_PATH, Paths.read(QpAttr.ALTERNATE_PATH.address(from)));
    }
    return attributes;
  }

  private static Mapping<Integer> number(
      Attribute<Integer> attribute, int bit, Field field, int mask) {
    return new Mapping<>(attribute, bit, field, value -> value, code -> code & mask);
  }

  private static int accessCode(Set<Access> rights) {
    return REMOTE_RIGHTS.stream().filter(rights::contains).mapToInt(Access::code).sum();
  }

  private static Set<Access> access(int code) {
    return REMOTE_RIGHTS.stream()
        .filter(right -> (code & right.code()) != 0)
        .collect(Collectors.toSet());
  }

  private static int migrationCode(Attribute.Migration state) {
    return switch (state) {
      case MIGRATED -> IBV_MIG_MIGRATED;
      case REARM -> IBV_MIG_REARM;
      case ARMED -> IBV_MIG_ARMED;
    };
  }

  private static Attribute.Migration migration(int code) {
    return switch (code) {
      case IBV_MIG_REARM -> Attribute.Migration.REARM;
      case IBV_MIG_ARMED -> Attribute.Migration.ARMED;
      default -> Attribute.Migration.MIGRATED;
    };
  }
}
