package io.verbs4j.fabric.rendezvous;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.verbs4j.fabric.CollectiveException.Reason;
import io.verbs4j.fabric.link.LooseEnd;
import org.junit.jupiter.api.Test;

class AddressRequestTest {
  @Test
  void aTableOfNegativeLengthIsAProtocolErrorAndNotATimeout() {
    LooseEnd guest = new LooseEnd();
    LooseEnd host = new LooseEnd();
    host.send(0, 0, -1, 0);
    guest.take(host.sent.remove());
    AddressRequest request = new AddressRequest(guest, 2, "card");

    assertThat(request.exchange()).isTrue();
    assertThatThrownBy(request::finish).extracting("reason").isEqualTo(Reason.PROTOCOL_ERROR);
  }
}
