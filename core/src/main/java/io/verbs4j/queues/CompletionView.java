package io.verbs4j.queues;

import io.verbs4j.Completion;
import io.verbs4j.CompletionField;
import io.verbs4j.CompletionOpcode;
import io.verbs4j.CompletionStatus;
import io.verbs4j.QueuePair;
import io.verbs4j.spi.Opcodes;
import io.verbs4j.spi.QueuePairContext;
import java.util.Arrays;

/** Shows the current entry of a batch to a handler, as a {@link Completion}. */
abstract class CompletionView implements Completion {
  private static final CompletionStatus[] STATUSES = new CompletionStatus[256];
  private static final CompletionOpcode[] OPCODES = new CompletionOpcode[256];

  static {
    Arrays.fill(STATUSES, CompletionStatus.GENERAL_ERROR);
    for (CompletionStatus status : CompletionStatus.values()) {
      STATUSES[status.code()] = status;
    }
    OPCODES[Opcodes.WRITE] = CompletionOpcode.RDMA_WRITE;
    OPCODES[Opcodes.WRITE_WITH_IMMEDIATE] = CompletionOpcode.RDMA_WRITE;
    OPCODES[Opcodes.SEND] = CompletionOpcode.SEND;
    OPCODES[Opcodes.SEND_WITH_IMMEDIATE] = CompletionOpcode.SEND;
    OPCODES[Opcodes.SEND_WITH_INVALIDATE] = CompletionOpcode.SEND;
    OPCODES[Opcodes.READ] = CompletionOpcode.RDMA_READ;
    OPCODES[Opcodes.COMPARE_AND_SWAP] = CompletionOpcode.COMPARE_AND_SWAP;
    OPCODES[Opcodes.FETCH_AND_ADD] = CompletionOpcode.FETCH_AND_ADD;
    OPCODES[Opcodes.LOCAL_INVALIDATE] = CompletionOpcode.LOCAL_INVALIDATE;
    OPCODES[Opcodes.BIND_WINDOW] = CompletionOpcode.BIND_WINDOW;
    OPCODES[QueuePairContext.RECEIVE] = CompletionOpcode.RECEIVE;
    OPCODES[QueuePairContext.RECEIVE_WRITE] = CompletionOpcode.RECEIVE_WRITE_IMMEDIATE;
  }

  final Entries entries;

  /** The queue pairs that the entries' headers name by index. */
  final QueuePair[] owners;

  int current;
  long id;
  long header;

  private final Fields fields;

  CompletionView(int capacity, Fields fields) {
    this.fields = fields;
    entries = new Entries(capacity, fields.isTimed());
    owners = new QueuePair[capacity];
  }

  @Override
  public long id() {
    return id;
  }

  @Override
  public boolean isSuccess() {
    return statusCode() == 0;
  }

  @Override
  public CompletionStatus status() {
    return STATUSES[statusCode()];
  }

  @Override
  public int statusCode() {
    return Entries.statusOf(header);
  }

  @Override
  public int vendorError() {
    return (int) detail(Entries.EXTRA) & 0xFFFF;
  }

  @Override
  public CompletionOpcode opcode() {
    return OPCODES[Entries.opcodeOf(header)];
  }

  @Override
  public boolean isReceive() {
    return Entries.opcodeOf(header) >= QueuePairContext.RECEIVE;
  }

  @Override
  public QueuePair queuePair() {
    return owners[(int) header >>> Entries.OWNER_SHIFT];
  }

  @Override
  public boolean hasImmediate() {
    return hasFlag(QueuePairContext.WITH_IMMEDIATE);
  }

  @Override
  public boolean hasInvalidatedKey() {
    return hasFlag(QueuePairContext.WITH_INVALIDATE);
  }

  @Override
  public boolean hasGlobalHeader() {
    return hasFlag(QueuePairContext.GLOBAL_HEADER);
  }

  @Override
  public int length() {
    fields.check(CompletionField.LENGTH);
    return Entries.lengthOf(header);
  }

  @Override
  public int immediate() {
    fields.check(CompletionField.IMMEDIATE);
    return (int) (detail(Entries.EXTRA) >>> 32);
  }

  @Override
  public int invalidatedKey() {
    return immediate();
  }

  @Override
  public int queuePairNumber() {
    fields.check(CompletionField.QUEUE_PAIR_NUMBER);
    return queuePair().number();
  }

  @Override
  public int sourceQueuePairNumber() {
    return origin(CompletionField.SOURCE_QUEUE_PAIR, 0, 24);
  }

  @Override
  public int sourceLid() {
    return origin(CompletionField.SOURCE_LID, Entries.LID_SHIFT, 16);
  }

  @Override
  public int serviceLevel() {
    return origin(CompletionField.SERVICE_LEVEL, Entries.LEVEL_SHIFT, 4);
  }

  @Override
  public int pathBits() {
    return origin(CompletionField.PATH_BITS, Entries.PATH_SHIFT, 7);
  }

  @Override
  public int partitionIndex() {
    return origin(CompletionField.PARTITION_INDEX, Entries.PARTITION_SHIFT, 13);
  }

  @Override
  public long timestamp() {
    fields.check(CompletionField.TIMESTAMP);
    return detail(Entries.TICKS);
  }

  @Override
  public long wallClockNanos() {
    fields.check(CompletionField.WALL_CLOCK);
    return detail(Entries.WALL_CLOCK);
  }

  @Override
  public String toString() {
    return opcode() + " " + id() + " on " + queuePair() + ": " + status();
  }

  private boolean hasFlag(int flag) {
    return Entries.hasFlag(header, flag);
  }

  private long detail(int word) {
    return hasFlag(Entries.DETAILED) ? entries.detail(current, word) : 0;
  }

  private int origin(CompletionField field, int shift, int bits) {
    fields.check(field);
    return (int) (detail(Entries.ORIGIN) >>> shift) & ((1 << bits) - 1);
  }
}
