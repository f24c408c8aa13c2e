package io.verbs4j.via;

import static io.verbs4j.via.ReturnCode.INVALID_PARAMETER;
import static io.verbs4j.via.ReturnCode.INVALID_STATE;
import static io.verbs4j.via.ReturnCode.REJECT;
import static io.verbs4j.via.ReturnCode.SUCCESS;
import static io.verbs4j.via.ReturnCode.TIMEOUT;

import io.verbs4j.ConnectionRequest;

/**
 * A client's request, until it is accepted or rejected: {@code VIP_CONN_HANDLE}. Any thread may
 * pass it to {@link Vip}.
 */
public final class ConnHandle {

  private final Offer offer;

  private final NicHandle nic;
  private final ConnectionRequest request;

  // Guarded by the NIC handle's lock.
  private boolean answered;
  private boolean abandoned;

  ConnHandle(NicHandle nic, ConnectionRequest request, Offer offer) {
    this.nic = nic;
    this.request = request;
    this.offer = offer;
    request.connection().attach(this);
  }

  /** Notes that the client has given up, and frees the request. */
  void abandon() {
    abandoned = true;
    request.close();
  }

  ReturnCode accept(ViHandle vi) {
    ConnectAttempt attempt;
    try (var _ = nic.hold()) {
      if (answered || vi.nic() != nic || !vi.open) {
        return INVALID_PARAMETER;
      }
      ReturnCode code = vi.state == ViState.IDLE ? vi.match(offer.attributes()) : INVALID_STATE;
      if (code != SUCCESS) {
        return code;
      }
      nic.takeConnectionEvents();
      answered = true;
      if (abandoned) {
        return TIMEOUT;
      }
      attempt =
          ConnectAttempt.begin(vi, false, offer.to(), offer.from(), nic.patience().toMillis());
      attempt.accept(request, offer);
    }
    return attempt.await(new Out<>());
  }

  ReturnCode reject() {
    try (var _ = nic.hold()) {
      if (answered || !nic.open) {
        return INVALID_PARAMETER;
      }
      answered = true;
      if (!abandoned) {
        Connector.refuse(request, REJECT);
      }
      return SUCCESS;
    }
  }

  NetAddress remoteAddress() {
    return offer.from();
  }

  ViAttributes remoteAttributes() {
    return offer.attributes();
  }
}
