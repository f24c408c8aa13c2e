package io.verbs4j.fabric.reduce;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.fabric.DataType;
import io.verbs4j.fabric.Reduction;
import java.lang.foreign.MemorySegment;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.EnumSet;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class ReducerTest {
  private static final double[] SPECIAL = {
    0.0, -0.0, 1, -1, Double.NaN, Double.POSITIVE_INFINITY, Double.NEGATIVE_INFINITY, 1e-40, 3e38
  };
  private static final long[] EDGES = {
    0, 0, 1, -1, 0x7F, 0x80, 0x8000, 1L << 31, Long.MIN_VALUE, Long.MAX_VALUE
  };

  @ParameterizedTest
  @EnumSource
  @Tag("COLL-8")
  void everyReductionMatchesItsDefinition(DataType type) {
    Reducer reducer = new Reducer();
    SplittableRandom random = new SplittableRandom(type.code());
    for (Reduction reduction : EnumSet.range(Reduction.MIN, Reduction.BITWISE_XOR)) {
      for (int count :
          new int[] {1, 1, 1, 1, 2, 3, 7, 67, Reducer.BLOCK_BYTES / type.bytes() + 3}) {
        // The odd offset leaves every element misaligned.
        ByteBuffer left = vector(type, count, random);
        ByteBuffer right = vector(type, count, random);
        ByteBuffer result = ByteBuffer.allocateDirect(left.capacity()).order(left.order());
        reducer.select(type, reduction);
        reducer.combine(
            segment(left), 1, segment(right), 1, segment(result), 1, count * type.bytes());

        for (int at = 1; at < left.capacity(); at += type.bytes()) {
          long a = bits(left, at, type);
          long b = bits(right, at, type);
          assertThat(canonical(bits(result, at, type), type, reduction))
              .as("%s of %x and %x", reduction, a, b)
              .isEqualTo(canonical(define(type, reduction, a, b), type, reduction));
        }
      }
    }
  }

  @ParameterizedTest
  @EnumSource
  void aLocationGoesWithItsValueAndTheLeastBreaksATie(DataType type) {
    Reducer reducer = new Reducer();
    SplittableRandom random = new SplittableRandom(type.code());
    int width = type.bytes();
    for (Reduction reduction : List.of(Reduction.MIN_LOCATION, Reduction.MAX_LOCATION)) {
      ByteBuffer left = vector(type, 4000, random);
      ByteBuffer right = vector(type, 4000, random);
      ByteBuffer result = ByteBuffer.allocate(left.capacity()).order(left.order());
      for (int at = 1 + width; at < left.capacity(); at += 2 * width) {
        put(left, at, type, isReal(type) ? bits(random.nextInt(9), type) : random.nextInt(9));
        put(right, at, type, isReal(type) ? bits(random.nextInt(9), type) : random.nextInt(9));
      }
      reducer.select(type, reduction);
      reducer.combine(segment(left), 1, segment(right), 1, segment(result), 1, 4000 * width);

      Reduction plain = reduction == Reduction.MIN_LOCATION ? Reduction.MIN : Reduction.MAX;
      for (int at = 1; at < left.capacity(); at += 2 * width) {
        long best = define(type, plain, bits(left, at, type), bits(right, at, type));
        long location = Long.MAX_VALUE;
        for (ByteBuffer side : List.of(left, right)) {
          if (areSame(type, bits(side, at, type), best)) {
            location = Math.min(location, bits(side, at + width, type));
          }
        }
        assertThat(areSame(type, bits(result, at, type), best)).isTrue();
        assertThat(bits(result, at + width, type)).isEqualTo(location);
      }
    }
  }

  @ParameterizedTest
  @EnumSource(names = ".*INT.*", mode = EnumSource.Mode.MATCH_ALL)
  void anAverageOfIntegersIsExactAndRoundedTowardsZero(DataType type) {
    SplittableRandom random = new SplittableRandom(type.code());
    for (int ranks : new int[] {1, 2, 3, 7}) {
      List<ByteBuffer> inputs =
          Stream.generate(() -> vector(type, 300, random)).limit(ranks).toList();
      ByteBuffer result = average(type, inputs);

      for (int at = 1; at < result.capacity(); at += type.bytes()) {
        BigInteger sum = BigInteger.ZERO;
        for (ByteBuffer input : inputs) {
          sum = sum.add(whole(bits(input, at, type), type));
        }
        assertThat(whole(bits(result, at, type), type))
            .isEqualTo(sum.divide(BigInteger.valueOf(ranks)));
      }
    }
  }

  @Test
  void anAverageOfFloat16NeitherOverflowsNorLosesTheSmallest() {
    ByteBuffer input = ByteBuffer.allocate(5).order(ByteOrder.nativeOrder());
    input.putShort(1, Float.floatToFloat16(65_504)).putShort(3, (short) 1);

    assertThat(average(DataType.FLOAT16, List.of(input, input, input))).isEqualTo(input);
  }

  private static ByteBuffer average(DataType type, List<ByteBuffer> inputs) {
    Reducer reducer = new Reducer();
    reducer.select(Averages.sumType(type), Reduction.SUM);
    MemorySegment sums = new Averages().widen(type, segment(inputs.getFirst()).asSlice(1));
    for (ByteBuffer input : inputs.subList(1, inputs.size())) {
      MemorySegment terms = new Averages().widen(type, segment(input).asSlice(1));
      reducer.combine(sums, 0, terms, 0, sums, 0, (int) sums.byteSize());
    }
    ByteBuffer result = ByteBuffer.allocate(inputs.getFirst().capacity());
    new Averages().divide(type, sums, inputs.size(), segment(result).asSlice(1));
    return result.order(ByteOrder.nativeOrder());
  }

  private static boolean areSame(DataType type, long a, long b) {
    return isReal(type)
        ? Double.compare(real(a, type), real(b, type)) == 0
        : (a ^ b) << (64 - 8 * type.bytes()) == 0;
  }

  private static long define(DataType type, Reduction reduction, long a, long b) {
    boolean real = isReal(type);
    boolean x = real ? real(a, type) != 0 : a != 0;
    boolean y = real ? real(b, type) != 0 : b != 0;
    long one = real ? bits(1, type) : 1;
    return switch (reduction) {
      case BITWISE_OR -> a | b;
      case BITWISE_AND -> a & b;
      case BITWISE_XOR -> a ^ b;
      case LOGICAL_OR -> x || y ? one : 0;
      case LOGICAL_AND -> x && y ? one : 0;
      case LOGICAL_XOR -> x != y ? one : 0;
      case MIN ->
          real
              ? bits(Math.min(real(a, type), real(b, type)), type)
              : whole(a, type).min(whole(b, type)).longValue();
      case MAX ->
          real
              ? bits(Math.max(real(a, type), real(b, type)), type)
              : whole(a, type).max(whole(b, type)).longValue();
      // A double holds a sum or product of floats closely enough to round to the same float.
      case SUM -> real ? bits(real(a, type) + real(b, type), type) : a + b;
      case PRODUCT -> real ? bits(real(a, type) * real(b, type), type) : a * b;
      default -> throw new AssertionError(reduction);
    };
  }

  private static long canonical(long bits, DataType type, Reduction reduction) {
    boolean real = isReal(type);
    // Only the wide types may give any NaN.
    long value =
        real && type.bytes() > 2 && !reduction.name().startsWith("BITWISE")
            ? bits(real(bits, type), type)
            : bits;
    return value & -1L >>> (64 - 8 * type.bytes());
  }

  private static BigInteger whole(long signExtended, DataType type) {
    BigInteger value = BigInteger.valueOf(signExtended);
    return type.name().startsWith("U") ? value.mod(BigInteger.TWO.pow(8 * type.bytes())) : value;
  }

  private static double real(long bits, DataType type) {
    return switch (type) {
      case FLOAT16 -> Float.float16ToFloat((short) bits);
      case BFLOAT16 -> Float.intBitsToFloat((int) bits << 16);
      case FLOAT -> Float.intBitsToFloat((int) bits);
      default -> Double.longBitsToDouble(bits);
    };
  }

  private static boolean isReal(DataType type) {
    return type == DataType.DOUBLE || type.name().contains("FLOAT");
  }

  /** To so many bits, with ties to even, from the exact value and not by way of a float. */
  private static float round(double value, int precision, int leastExponent) {
    int step = Math.max(Math.getExponent(value), leastExponent) - precision + 1;
    return (float) Math.scalb(Math.rint(Math.scalb(value, -step)), step);
  }

  private static long bits(double value, DataType type) {
    return switch (type) {
      case FLOAT16 -> Double.isNaN(value) ? 0x7E00 : Float.floatToFloat16(round(value, 11, -14));
      case BFLOAT16 -> Float.floatToIntBits(round(value, 8, -126)) >> 16;
      case FLOAT -> Float.floatToIntBits((float) value);
      default -> Double.doubleToLongBits(value);
    };
  }

  private static long bits(ByteBuffer vector, int at, DataType type) {
    return switch (type.bytes()) {
      case 1 -> vector.get(at);
      case 2 -> vector.getShort(at);
      case 4 -> vector.getInt(at);
      default -> vector.getLong(at);
    };
  }

  private static ByteBuffer vector(DataType type, int count, SplittableRandom random) {
    ByteBuffer vector =
        ByteBuffer.allocate(1 + count * type.bytes()).order(ByteOrder.nativeOrder());
    for (int at = 1; at < vector.capacity(); at += type.bytes()) {
      long bits =
          switch (random.nextInt(3)) {
            case 0 -> EDGES[random.nextInt(EDGES.length)];
            case 1 -> bits(SPECIAL[random.nextInt(SPECIAL.length)], type);
            default -> random.nextLong();
          };
      put(vector, at, type, bits);
    }
    return vector;
  }

  private static void put(ByteBuffer vector, int at, DataType type, long bits) {
    switch (type.bytes()) {
      case 1 -> vector.put(at, (byte) bits);
      case 2 -> vector.putShort(at, (short) bits);
      case 4 -> vector.putInt(at, (int) bits);
      default -> vector.putLong(at, bits);
    }
  }

  private static MemorySegment segment(ByteBuffer buffer) {
    return MemorySegment.ofBuffer(buffer);
  }
}
