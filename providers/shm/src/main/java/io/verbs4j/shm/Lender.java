package io.verbs4j.shm;

import io.verbs4j.soft.Region;
import io.verbs4j.soft.RemoteAccess;
import io.verbs4j.spi.Opcodes;
import io.verbs4j.spi.WorkQueue;

/**
 * Has the peer copy a large send straight from its buffer, where the peer could read that anyway.
 * One piece is on loan at a time, since the peer may decline it and want it through the ring.
 */
final class Lender {
  /** Below this size, waiting for the peer to accept or decline costs more than the second copy. */
  private static final int SHORTEST = 128 << 10;

  private static final int READ = RemoteAccess.rightFor(Opcodes.READ);
  private static final long NO_LOAN = 0;

  private final ConnectedEndpoint endpoint;
  private final WorkQueue sends;
  private long endOfRecord = NO_LOAN;
  private int lentBytes;
  private boolean declined;

  Lender(ConnectedEndpoint endpoint, WorkQueue sends) {
    this.endpoint = endpoint;
    this.sends = sends;
  }

  boolean isWaiting() {
    return endOfRecord != NO_LOAN;
  }

  boolean isUnderWay() {
    return isWaiting() || declined;
  }

  void restart() {
    endOfRecord = NO_LOAN;
    declined = false;
  }

  /**
   * Whether the peer has been granted the request's buffer. If not, the grant is made for later
   * requests where possible.
   */
  boolean canLend(ShmLink link, int at, int bytesLeft) {
    int served = endpoint.settings().servedRights();
    if (bytesLeft < SHORTEST || declined || sends.bufferCount(at) != 1) {
      return false;
    }
    Region region = endpoint.sendBuffers().region(at, 0, false);
    return region != null
        && (region.rights() & served & READ) != 0
        && link.exports().offer(region, served);
  }

  /** Fills in the record that will end at this position. */
  void lend(long body, int at, int offset, int bytesLeft, long end) {
    lentBytes = Math.min(bytesLeft, DirectPath.PIECE_BYTES);
    endOfRecord = end;
    Records.writeLoan(body, sends.bufferAddress(at, 0) + offset, sends.bufferKey(at, 0), lentBytes);
  }

  /** Ends the loan if the peer has passed its record, and returns the bytes that it took. */
  int settle(ShmLink link) {
    if (link.requests().consumed() < endOfRecord) {
      return 0;
    }
    declined = link.peerDeclinedLoan(endOfRecord);
    endOfRecord = NO_LOAN;
    return declined ? 0 : lentBytes;
  }
}
