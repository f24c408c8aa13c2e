package io.verbs4j.fabric.spi;

import io.verbs4j.fabric.Collective;
import io.verbs4j.fabric.CollectiveException;
import io.verbs4j.fabric.DataType;
import io.verbs4j.fabric.Reduction;
import io.verbs4j.fabric.reduce.Averages;

/**
 * All that ranks must agree on in an operation but its count, in one word. What a collective does
 * not take is zero.
 *
 * <pre>
 * root (32) | width of a user's operand - 1 (12) | reduction (4) | type (8) | uneven (1) | split (1) | collective (6)
 * </pre>
 *
 * A provider sees an average as a sum, perhaps of a wider type. The owner divides afterwards.
 */
@SuppressWarnings("EnumOrdinal") // constants are only ever added at the end
public final class Shape {
  private static final Collective[] COLLECTIVES = Collective.values();
  private static final DataType[] TYPES = DataType.values();
  private static final Reduction[] REDUCTIONS = Reduction.values();
  private static final long UNEVEN = 1 << 7;
  private static final long SPLIT = 1 << 6;
  private static final int COMMUTATIVE = 14;
  private static final int ORDERED = 15;

  private Shape() {}

  /** Packs a shape. */
  public static long of(Collective collective, DataType type, Reduction reduction, int root) {
    return pack(collective, type, reduction.ordinal(), root);
  }

  /**
   * Packs the shape of an operation with a user's function, whose operands have {@code width}
   * elements.
   */
  public static long of(
      Collective collective, DataType type, int width, boolean commutes, int root) {
    return pack(collective, type, (width - 1L) << 4 | (commutes ? COMMUTATIVE : ORDERED), root);
  }

  /** The same operation on slices whose counts may differ. */
  public static long uneven(long shape) {
    return shape | UNEVEN;
  }

  /**
   * Marks a shape as the first step of a split, so that it matches no collective that a user calls.
   */
  public static long ofSplit(long shape) {
    return shape | SPLIT;
  }

  /** Whether only the software provider may carry the operation. */
  public static boolean needsSoftware(long shape) {
    return (shape & (UNEVEN | SPLIT)) != 0 || hasFunction(shape);
  }

  /** Whether a word from a peer is a valid shape, as the other methods require. */
  public static boolean isValid(long shape) {
    long reduction = shape >> 16 & 0xFFFF;
    return (shape & 0x3F) < COLLECTIVES.length
        && (shape >> 8 & 0xFF) < TYPES.length
        && (reduction < REDUCTIONS.length || hasFunction(shape))
        && shape >= 0
        && (shape & ~(UNEVEN | SPLIT))
            == pack(collective(shape), callersType(shape), reduction, root(shape));
  }

  /** The collective. */
  public static Collective collective(long shape) {
    return COLLECTIVES[(int) shape & 0x3F];
  }

  /** Whether the slices' counts may differ. */
  public static boolean isUneven(long shape) {
    return (shape & UNEVEN) != 0;
  }

  /** The type of the elements that travel. */
  public static DataType type(long shape) {
    return isAverage(shape) ? Averages.sumType(callersType(shape)) : callersType(shape);
  }

  /** The type that the caller gave. */
  public static DataType callersType(long shape) {
    return TYPES[(int) shape >> 8 & 0xFF];
  }

  /** The bytes that travel for each element of an operation's count. */
  public static int elementBytes(long shape) {
    return isAverage(shape) ? Averages.sumBytes(callersType(shape)) : callersType(shape).bytes();
  }

  /** How many elements make one operand of the reduction, which no message may split. */
  public static int width(long shape) {
    int reduction = reductionBits(shape);
    return reduction == Reduction.MIN_LOCATION.ordinal()
            || reduction == Reduction.MAX_LOCATION.ordinal()
        ? 2
        : ((int) shape >>> 20) + 1;
  }

  /** The reduction, unless it {@link #hasFunction}. */
  public static Reduction reduction(long shape) {
    return isAverage(shape) ? Reduction.SUM : REDUCTIONS[reductionBits(shape)];
  }

  /** Whether the caller asked for an average. */
  public static boolean isAverage(long shape) {
    return reductionBits(shape) == Reduction.AVERAGE.ordinal();
  }

  /** Whether the reduction is a user's function. */
  public static boolean hasFunction(long shape) {
    return reductionBits(shape) >= COMMUTATIVE;
  }

  /** Whether operands must be combined in rank order. */
  public static boolean isOrdered(long shape) {
    return reductionBits(shape) == ORDERED;
  }

  /** The root's rank in the group. */
  public static int root(long shape) {
    return (int) (shape >>> 32);
  }

  /** Describes an operation, such as {@code REDUCE (SUM) of 3 DOUBLE with root 0}. */
  public static String describe(long shape, long count) {
    if (!isValid(shape)) {
      return "an unknown operation";
    }
    if ((shape & SPLIT) != 0) {
      return "a split";
    }
    Collective collective = collective(shape);
    String elements =
        isUneven(shape)
            ? " of " + callersType(shape) + " in slices of any size"
            : " of " + count + " " + callersType(shape);
    return collective
        + (collective.reduces() ? " (" + describeReduction(shape) + ")" : "")
        + (collective == Collective.BARRIER ? "" : elements)
        + (collective.hasRoot() ? " with root " + root(shape) : "");
  }

  /** The failure for an operation that differs from the oldest message of a pipe. */
  public static CollectiveException mismatch(long tag, long shape, long count, Pipe other) {
    long theirs = other.shape();
    String subject;
    if (!isValid(shape) || !isValid(theirs) || (byte) shape != (byte) theirs) {
      subject = "operation";
    } else if (callersType(shape) != callersType(theirs)) {
      subject = "type";
    } else if (shape == theirs || (count != other.count() && !isUneven(shape))) {
      subject = "count";
    } else {
      subject = root(shape) != root(theirs) ? "root" : "reduction";
    }
    return mismatch(
        tag,
        subject,
        "rank %s of the group called %s, but rank %s called %s"
            .formatted(
                Tags.rank(tag),
                describe(shape, count),
                Tags.rank(other.tag()),
                describe(theirs, other.count())));
  }

  /** The failure for ranks that disagree in the operation with this tag. */
  public static CollectiveException mismatch(long tag, String subject, String how) {
    return new CollectiveException(
        CollectiveException.Reason.MISMATCH,
        "ranks disagree on the " + subject + ": " + how,
        CollectiveException.NONE,
        Tags.sequence(tag));
  }

  private static long pack(Collective collective, DataType type, long reduction, int root) {
    return (collective.hasRoot() ? (long) root << 32 : 0)
        | (collective.reduces() ? reduction << 16 : 0)
        | (collective == Collective.BARRIER ? 0 : (long) type.ordinal() << 8)
        | collective.ordinal();
  }

  private static int reductionBits(long shape) {
    return (int) shape >> 16 & 0xF;
  }

  private static String describeReduction(long shape) {
    return hasFunction(shape)
        ? (isOrdered(shape) ? "an ordered" : "a commutative") + " function of width " + width(shape)
        : REDUCTIONS[reductionBits(shape)].name();
  }
}
