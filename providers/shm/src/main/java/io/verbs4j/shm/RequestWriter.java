package io.verbs4j.shm;

import io.verbs4j.PostFlags;
import io.verbs4j.spi.Opcodes;
import io.verbs4j.spi.WorkQueue;
import org.jspecify.annotations.Nullable;

/** Turns a posted request into records, one at a time. */
final class RequestWriter {
  static final int ATOMIC_OPERAND_BYTES = 16;

  enum Outcome {
    DONE,
    /** A piece was written, and more are left. */
    PARTIAL,
    /** The ring is full, so the request must wait for the peer. */
    FULL,
    /** A local buffer is gone. */
    LOCAL_FAULT
  }

  private final WorkQueue sends;
  private final Payloads payloads;
  private final @Nullable Lender lender;
  private int written;

  /** Only a reliable queue pair has a lender. */
  RequestWriter(WorkQueue sends, Payloads payloads, @Nullable Lender lender) {
    this.lender = lender;
    this.sends = sends;
    this.payloads = payloads;
  }

  boolean isUnderWay() {
    return written > 0 || (lender != null && lender.isUnderWay());
  }

  /** Takes note of what the peer has borrowed, and tells whether that was the end of a request. */
  boolean settleLoan(ShmLink link, long sequence) {
    return lender != null && lender.isWaiting() && pass(sends.at(sequence), lender.settle(link));
  }

  void restart() {
    written = 0;
    if (lender != null) {
      lender.restart();
    }
  }

  Outcome step(ShmLink link, long sequence, int at, int kind) {
    if (kind != Opcodes.SEND || sends.length(at) > Records.PIECE_BYTES) {
      return Opcodes.fetches(kind) || kind == Records.WRITTEN
          ? ask(link, at, kind)
          : writePiece(link, sequence, at, kind);
    }
    return writeShort(link, sequence, at);
  }

  /** Writes a plain send that fits in one record. */
  private Outcome writeShort(ShmLink link, long sequence, int at) {
    int length = sends.length(at);
    long body = link.requests().claim(length);
    if (body == RingWriter.FULL) {
      return Outcome.FULL;
    }
    if (!payloads.gather(sequence, 0, body, length)) {
      return Outcome.LOCAL_FAULT;
    }
    link.requests().publish(header(link, at, Records.SHORT_SEND, length));
    return Outcome.DONE;
  }

  private Outcome writePiece(ShmLink link, long sequence, int at, int kind) {
    int total = sends.length(at);
    if (lender != null && lender.isWaiting()) {
      return Outcome.FULL;
    }
    if (lender != null && Opcodes.isSend(kind) && lender.canLend(link, at, total - written)) {
      return lendPiece(link, lender, at, kind);
    }
    int piece = Math.min(total - written, Records.PIECE_BYTES);
    long body = link.requests().claim(Records.HEAD_BYTES + piece);
    if (body == RingWriter.FULL) {
      return Outcome.FULL;
    }
    if (!payloads.gather(sequence, written, body + Records.HEAD_BYTES, piece)) {
      return Outcome.LOCAL_FAULT;
    }
    writeHead(body, at, total);
    link.requests().publish(header(link, at, kind, Records.HEAD_BYTES + piece));
    return pass(at, piece) ? Outcome.DONE : Outcome.PARTIAL;
  }

  private Outcome lendPiece(ShmLink link, Lender lending, int at, int kind) {
    long body = link.requests().claim(Records.LOAN_BYTES);
    if (body == RingWriter.FULL) {
      return Outcome.FULL;
    }
    int total = sends.length(at);
    writeHead(body, at, total);
    lending.lend(body, at, written, total - written, link.requests().tail() + Records.LOAN_SIZE);
    link.requests().publish(header(link, at, kind, Records.LOAN_BYTES) | Records.LENT);
    return Outcome.PARTIAL;
  }

  /** Counts bytes as written, and tells whether they were the request's last. */
  private boolean pass(int at, int bytes) {
    written += bytes;
    boolean last = written == sends.length(at);
    if (last) {
      restart();
    }
    return last;
  }

  private void writeHead(long body, int at, int total) {
    Records.writeHead(
        body, sends.remoteAddress(at), sends.remoteKey(at), sends.immediate(at), written, total);
  }

  /** Writes a request that carries none of its buffers' data. */
  private Outcome ask(ShmLink link, int at, int kind) {
    boolean atomic = kind == Opcodes.FETCH_AND_ADD || kind == Opcodes.COMPARE_AND_SWAP;
    int operandBytes = atomic ? ATOMIC_OPERAND_BYTES : 0;
    long body = link.requests().claim(Records.HEAD_BYTES + operandBytes);
    if (body == RingWriter.FULL) {
      return Outcome.FULL;
    }
    int total = atomic ? operandBytes : sends.length(at);
    writeHead(body, at, total);
    if (atomic) {
      Words.set(body + Records.HEAD_BYTES, sends.firstOperand(at));
      Words.set(body + Records.HEAD_BYTES + Long.BYTES, sends.secondOperand(at));
    }
    link.requests().publish(header(link, at, kind, Records.HEAD_BYTES + operandBytes));
    return Outcome.DONE;
  }

  private long header(ShmLink link, int at, int kind, int bodyBytes) {
    boolean solicited = (sends.flags(at) & PostFlags.SOLICITED) != 0;
    return Records.header(kind, solicited, bodyBytes, link.peerRequests().head());
  }
}
