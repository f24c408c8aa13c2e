package io.verbs4j.fabric;

import io.verbs4j.fabric.spi.Shape;
import io.verbs4j.fabric.spi.Slices;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * One rank's arguments to a collective, checked as far as possible without the other ranks. A
 * buffer that this rank does not use is ignored. Reused.
 */
final class Arguments {
  long shape;
  long count;
  MemorySegment input = MemorySegment.NULL;
  MemorySegment output = MemorySegment.NULL;
  @Nullable Slices inputSlices;
  @Nullable Slices outputSlices;
  Operator.@Nullable Function function;
  private final int rank;
  private final int size;

  Arguments(int rank, int size) {
    this.rank = rank;
    this.size = size;
  }

  /** Checks and stores the arguments of an operation whose slices are all of one size. */
  void set(
      Collective collective,
      MemorySegment in,
      MemorySegment out,
      DataType type,
      Operator operator,
      int root) {
    checkRoot(root);
    int inputs = collective.inputSlices(size, rank == root);
    int outputs = collective.outputSlices(size, rank == root);
    long slice = inputs == 1 ? in.byteSize() : outputs == 1 ? out.byteSize() : in.byteSize() / size;
    BufferChecks.checkWhole(slice, type);
    if (inputs > 0) {
      checkSize("input", in, inputs, slice);
    }
    if (outputs > 0) {
      checkSize("output", out, outputs, slice);
    }
    keep(collective, inputs > 0 ? in : null, outputs > 0 ? out : null, type, operator, root, slice);
    checkOverlap(slice * rank * Integer.signum(inputs - outputs), true);
  }

  /**
   * Checks and stores the arguments of an operation whose slices may be uneven. In a gather or
   * scatter only the root knows whether they are, so those always count as uneven.
   */
  void set(Collective collective, Data in, Data out, Operator operator, int root) {
    checkRoot(root);
    // Ask for a group of two: 1 then means a single slice, and 2 a slice for each member.
    int inputs = collective.inputSlices(2, rank == root);
    int outputs = collective.outputSlices(2, rank == root);
    if (collective == Collective.EXCLUSIVE_SCAN
        && rank == 0
        && out.equals(Data.NONE)
        && !in.equals(out)) {
      set(collective, in, in, operator, root);
      return;
    }
    if ((inputs > 0 && in.equals(Data.NONE)) || (outputs > 0 && out.equals(Data.NONE))) {
      throw new IllegalArgumentException(
          "Data.NONE is for a buffer that this rank does not use; an empty one needs its type");
    }
    DataType type = inputs > 0 ? in.type() : out.type();
    if (inputs > 0 && outputs > 0 && in.type() != out.type()) {
      throw new IllegalArgumentException(
          "the input is of %s, but the output of %s".formatted(in.type(), out.type()));
    }
    Slices sent = slicesOf("input", in, inputs);
    Slices received = slicesOf("output", out, outputs);
    if (sent == null && received == null) {
      set(collective, in.segment(), out.segment(), type, operator, root);
      boolean rootTells = collective == Collective.GATHER || collective == Collective.SCATTER;
      shape = rootTells ? Shape.uneven(shape) : shape;
      return;
    }
    long given = ownCount("input", in, sent, inputs);
    long taken = ownCount("output", out, received, outputs);
    if (given != taken) {
      throw new IllegalArgumentException(
          "this rank's own slice has %s elements in the input, but %s in the output"
              .formatted(given, taken));
    }
    keep(collective, in.segment(), out.segment(), type, operator, root, given * type.bytes());
    shape = Shape.uneven(shape);
    inputSlices = sent;
    outputSlices = received;
    checkSlices(collective);
    if (inputs == outputs) {
      checkOverlap(0, sent != null && sent.equals(received));
    } else {
      checkOverlap((ownStart(sent) - ownStart(received)) * type.bytes(), true);
    }
  }

  /** Drops the references to the caller's memory. */
  void clear() {
    input = MemorySegment.NULL;
    output = MemorySegment.NULL;
    inputSlices = null;
    outputSlices = null;
    function = null;
  }

  private void keep(
      Collective collective,
      @Nullable MemorySegment in,
      @Nullable MemorySegment out,
      DataType type,
      Operator operator,
      int root,
      long slice) {
    if (in != null) {
      BufferChecks.checkUsable("input", in, false);
      BufferChecks.checkType("input", in, type, collective.reduces());
    }
    if (out != null) {
      BufferChecks.checkUsable("output", out, true);
      BufferChecks.checkType("output", out, type, collective.reduces());
    }
    clear();
    if (operator instanceof UserOperator user) {
      shape = Shape.of(collective, type, user.width(), user.commutes(), root);
      function = user.function();
    } else {
      shape = Shape.of(collective, type, (Reduction) operator, root);
    }
    count = slice >> Integer.numberOfTrailingZeros(type.bytes());
    checkOperands(count);
    input = in == null ? MemorySegment.NULL : in;
    output = out == null ? MemorySegment.NULL : out;
  }

  private void checkRoot(int root) {
    if (root < 0 || root >= size) {
      throw new IllegalArgumentException("a group of " + size + " has no root " + root);
    }
  }

  private void checkOperands(long elements) {
    int width = Shape.width(shape);
    if (width > 1 && elements % width != 0) {
      throw new IllegalArgumentException(
          "%s elements are not a whole number of this reduction's operands, which have %s"
              .formatted(elements, width));
    }
  }

  private @Nullable Slices slicesOf(String name, Data buffer, int slices) {
    if (slices == 1) {
      BufferChecks.checkUnsliced(name, buffer);
    }
    Slices given = slices > 1 ? buffer.slices : null;
    if (given != null && given.size() != size) {
      throw new IllegalArgumentException(
          "the %s has %s slices, but the group %s members".formatted(name, given.size(), size));
    }
    return given;
  }

  private long ownCount(String name, Data buffer, @Nullable Slices slices, int parts) {
    if (slices != null) {
      return slices.count(rank);
    }
    long each = parts == 1 ? buffer.count() : buffer.count() / size;
    checkSize(name, buffer.segment(), parts == 1 ? 1 : size, each * buffer.type().bytes());
    return each;
  }

  private long ownStart(@Nullable Slices slices) {
    return slices == null ? 0 : slices.start(rank);
  }

  private void checkSlices(Collective collective) {
    if (outputSlices != null && !outputSlices.areApart()) {
      throw new IllegalArgumentException("the output's slices overlap");
    }
    Slices reduced = collective.reduces() ? inputSlices : null;
    if (reduced != null && !reduced.isPacked()) {
      throw new IllegalArgumentException("slices that are reduced must lie end to end");
    }
    for (int i = 0; reduced != null && i < size; i++) {
      checkOperands(reduced.count(i));
    }
  }

  private static void checkSize(String name, MemorySegment buffer, int slices, long slice) {
    if (Math.multiplyHigh(slice, slices) != 0 || buffer.byteSize() != slice * slices) {
      throw new IllegalArgumentException(
          "the %s has %s bytes, but must have %s x %s"
              .formatted(name, buffer.byteSize(), slices, slice));
    }
  }

  private void checkOverlap(long distanceInPlace, boolean mayBeInPlace) {
    if ((!mayBeInPlace || output.address() - input.address() != distanceInPlace)
        && BufferChecks.overlap(input, output)) {
      throw new IllegalArgumentException(
          "the input and the output overlap; in place, they are the same bytes and slices, or the"
              + " smaller is this rank's slice of the larger");
    }
  }
}
