package io.verbs4j.c.verbs;

import static io.verbs4j.ibverbs.abi.Constants.IBV_CQ_INIT_ATTR_MASK_FLAGS;
import static io.verbs4j.ibverbs.abi.Constants.IBV_CREATE_CQ_ATTR_IGNORE_OVERRUN;
import static io.verbs4j.ibverbs.abi.Constants.IBV_CREATE_CQ_ATTR_SINGLE_THREADED;
import static io.verbs4j.ibverbs.abi.Constants.IBV_WC_EX_WITH_COMPLETION_TIMESTAMP;
import static io.verbs4j.ibverbs.abi.Constants.IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK;
import static io.verbs4j.ibverbs.abi.Constants.IBV_WC_STANDARD_FLAGS;

import io.verbs4j.CompletionField;
import io.verbs4j.CompletionQueue;
import io.verbs4j.CompletionQueueBuilder;
import io.verbs4j.Limit;
import io.verbs4j.RdmaException;
import io.verbs4j.ibverbs.abi.ControlLayout;
import io.verbs4j.ibverbs.abi.ControlLayout.CqInitEx;
import io.verbs4j.ibverbs.abi.DataLayout.CqEx;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** An {@code ibv_cq}, which may be the start of an {@code ibv_cq_ex}. */
public final class Cq extends ContextObject {
  private static final int TIMESTAMPS =
      IBV_WC_EX_WITH_COMPLETION_TIMESTAMP | IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK;

  // On shm a poll costs a tenth of a call from C, so polling a few times in each call notices a
  // message sooner.
  private static final int LOOKS_AT_SHARED_MEMORY = 8;

  final CompletionQueue queue;
  private final @Nullable CqChannel channel;
  private final int looks;
  private @Nullable CqCursor cursor;

  private Cq(
      Context context, CompletionQueue queue, @Nullable CqChannel channel, long userContext) {
    super(context, CqEx.STRUCT.size());
    this.queue = queue;
    this.channel = channel;
    looks = context.isShm() ? LOOKS_AT_SHARED_MEMORY : 1;
    ControlLayout.Cq.USER_CONTEXT.set(address, userContext);
    ControlLayout.Cq.SIZE.set(address, queue.capacity());
    if (channel != null) {
      ControlLayout.Cq.CHANNEL.set(address, channel.address);
      channel.join();
    }
    queue.attach(this);
  }

  public static Cq create(Context context, int entries, long userContext, long channel, int vector)
      throws RdmaException {
    return create(context, builder(context, entries).vector(vector), channel, userContext);
  }

  public static Cq createExtended(Context context, long init) throws RdmaException {
    long wanted = CqInitEx.FIELDS.get(init);
    long mask = CqInitEx.MASK.get(init);
    long flags = (mask & IBV_CQ_INIT_ATTR_MASK_FLAGS) == 0 ? 0 : CqInitEx.FLAGS.get(init);
    if ((wanted & ~(IBV_WC_STANDARD_FLAGS | TIMESTAMPS)) != 0
        || (mask & ~IBV_CQ_INIT_ATTR_MASK_FLAGS) != 0
        || (flags & ~(IBV_CREATE_CQ_ATTR_SINGLE_THREADED | IBV_CREATE_CQ_ATTR_IGNORE_OVERRUN))
            != 0) {
      throw new UnsupportedOperationException(
          "a completion queue has only the standard fields and timestamps, and no parent domain");
    }
    CompletionQueueBuilder builder =
        builder(context, CqInitEx.SIZE.getInt(init)).vector(CqInitEx.VECTOR.getInt(init));
    boolean timed = (wanted & TIMESTAMPS) != 0;
    if (timed) {
      builder.fields(CompletionField.values());
    }
    if ((flags & IBV_CREATE_CQ_ATTR_SINGLE_THREADED) != 0) {
      builder.singleThreaded();
    }
    if ((flags & IBV_CREATE_CQ_ATTR_IGNORE_OVERRUN) != 0) {
      builder.ignoreOverrun();
    }
    Cq cq = create(context, builder, CqInitEx.CHANNEL.get(init), CqInitEx.CONTEXT.get(init));
    cq.cursor = new CqCursor(cq, timed);
    return cq;
  }

  public static Cq at(long address) {
    return at(address, Cq.class);
  }

  /** The polling state of an extended queue. Needs no lock. */
  public CqCursor cursor() {
    return Objects.requireNonNull(cursor);
  }

  /** {@code ibv_poll_cq}. Needs no lock. */
  public long poll(int most, long to) {
    WcWriter writer = WcWriter.ofThisThread();
    int written = 0;
    for (int left = looks; written == 0 && left > 0; left--) {
      written = writer.fill(queue, to, most);
    }
    return written;
  }

  /**
   * {@code ibv_req_notify_cq}. With no channel it does nothing and succeeds, as Linux's drivers do.
   * Needs no lock.
   */
  public long arm(boolean solicitedOnly) {
    if (channel != null && solicitedOnly) {
      queue.armSolicited();
    } else if (channel != null) {
      queue.arm();
    }
    return 0;
  }

  public long resize(int entries) throws RdmaException {
    queue.resize(entries);
    ControlLayout.Cq.SIZE.set(address, queue.capacity());
    return 0;
  }

  void announce() {
    Objects.requireNonNull(channel).announce(this);
  }

  @Override
  void close() {
    queue.close();
    if (channel != null) {
      channel.leave(this);
    }
  }

  /** Rounds the size up to one below a power of two, as Linux's drivers do and programs rely on. */
  private static CompletionQueueBuilder builder(Context context, int entries) {
    long most = context.info().limit(Limit.COMPLETION_QUEUE_DEPTH);
    boolean legal = entries > 0 && entries <= most;
    return context
        .device()
        .completionQueue(
            legal ? (int) Math.min(most, 2L * Integer.highestOneBit(entries) - 1) : entries);
  }

  private static Cq create(
      Context context, CompletionQueueBuilder builder, long channelAddress, long userContext)
      throws RdmaException {
    CqChannel channel = channelAddress == 0 ? null : CqChannel.at(channelAddress);
    if (channel != null) {
      if (!channel.belongsTo(context)) {
        throw new IllegalArgumentException("the channel belongs to another context");
      }
      builder.channel(context.completionChannel());
    }
    return new Cq(context, builder.build(), channel, userContext);
  }
}
