package io.verbs4j.fabric;

import io.verbs4j.fabric.reduce.Averages;
import io.verbs4j.fabric.spi.Operation;
import io.verbs4j.fabric.spi.PeerGroup;
import io.verbs4j.fabric.spi.Shape;
import io.verbs4j.fabric.spi.Slices;
import java.lang.foreign.MemorySegment;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A collective on its way from the caller, through a provider, to its completion. Reused. {@link
 * #getAsBoolean} tells whether it has ended.
 */
final class Call implements Operation, BooleanSupplier {
  private final Member member;
  private final Arguments arguments;
  long id;
  long tag;
  boolean done = true;

  /**
   * The id of the thread of a blocking call, which alone may touch the buffers; 0 if any thread
   * may.
   */
  long thread;

  /**
   * If set, is told when the call ends, with any failure, instead of the endpoint's {@link
   * Completions}.
   */
  @Nullable Consumer<@Nullable CollectiveException> then;

  @Nullable PeerGroup carrier;
  @Nullable CollectiveException failure;

  // For an average of a narrow type: the widened input, and the part of it that receives the sums.
  private @Nullable MemorySegment terms;
  private @Nullable MemorySegment sums;

  Call(Member member) {
    this.member = member;
    arguments = new Arguments(member.rank(), member.size());
  }

  /** Checks and stores the arguments of an operation whose slices are of one size. */
  void set(
      Collective collective,
      MemorySegment input,
      MemorySegment output,
      DataType type,
      Operator operator,
      int root) {
    arguments.set(collective, input, output, type, operator, root);
  }

  /** Checks and stores the arguments of an operation whose slices may be uneven. */
  void set(Collective collective, Data input, Data output, Operator operator, int root) {
    arguments.set(collective, input, output, operator, root);
  }

  /** Marks the call as the first step of a split. */
  void markSplit() {
    arguments.shape = Shape.ofSplit(arguments.shape);
  }

  Group group() {
    return member.group;
  }

  /** Gives a posted call back to its member, for reuse. */
  void recycle() {
    member.recycle(this);
  }

  /** Tells {@link #then} of the end, and returns false if it is not set. */
  boolean tellListener(@Nullable CollectiveException why) {
    Consumer<@Nullable CollectiveException> listener = then;
    if (listener != null) {
      listener.accept(why);
    }
    return listener != null;
  }

  /**
   * Widens the input of an average. Call only when this call is next to run, since an earlier
   * operation may write its input.
   */
  void prepare() {
    long shape = arguments.shape;
    DataType type = Shape.callersType(shape);
    int width = Shape.elementBytes(shape);
    if (width != type.bytes()) {
      Slices slices = arguments.inputSlices;
      long own = slices == null ? member.rank() * count() : slices.start(member.rank());
      long start = Shape.collective(shape) == Collective.REDUCE_SCATTER ? own : 0;
      terms = member.averages().widen(type, arguments.input);
      sums = terms.asSlice(start * width, count() * width);
    }
  }

  /** Divides the sums of an average. Call once the provider has completed the operation. */
  void finish() {
    long shape = arguments.shape;
    if (Shape.isAverage(shape)) {
      int ranks =
          switch (Shape.collective(shape)) {
            case SCAN -> member.rank() + 1;
            case EXCLUSIVE_SCAN -> member.rank();
            default -> member.size();
          };
      if (ranks > 0) {
        Averages averages = member.averages();
        averages.divide(Shape.callersType(shape), output(), ranks, arguments.output);
      }
    }
  }

  /** Drops the references to the caller's memory. */
  void clear() {
    arguments.clear();
    terms = null;
    sums = null;
    carrier = null;
  }

  @Override
  public boolean getAsBoolean() {
    return done;
  }

  @Override
  public long shape() {
    return arguments.shape;
  }

  @Override
  public long count() {
    return arguments.count;
  }

  @Override
  public long tag() {
    return tag;
  }

  @Override
  public MemorySegment input() {
    return terms == null ? arguments.input : terms;
  }

  @Override
  public MemorySegment output() {
    return sums == null ? arguments.output : sums;
  }

  @Override
  public @Nullable Slices inputSlices() {
    return arguments.inputSlices;
  }

  @Override
  public @Nullable Slices outputSlices() {
    return arguments.outputSlices;
  }

  @Override
  public Operator.@Nullable Function function() {
    return arguments.function;
  }

  @Override
  public void complete() {
    done = true;
  }
}
