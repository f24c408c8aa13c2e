package io.verbs4j.conformance.data;

import static io.verbs4j.Access.LOCAL_WRITE;
import static io.verbs4j.Access.ON_DEMAND;
import static io.verbs4j.conformance.harness.Bytes.assertFilled;
import static io.verbs4j.conformance.harness.Bytes.fill;

import io.verbs4j.Feature;
import io.verbs4j.conformance.harness.Needs;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Regions whose pages are not pinned. */
@Needs(Feature.ON_DEMAND_PAGING)
class OnDemandTest extends DataPath {
  private static final int SIZE = 300_000;

  @Test
  @Tag(SELFTEST)
  void aMessageTravelsBetweenRegionsThatAreNotPinned() throws Exception {
    connect();
    b.run(side -> {
      side.put(side.domain().allocate(SIZE, LOCAL_WRITE, ON_DEMAND));
      receive(side, 1, 0, SIZE);
    });
    a.run(side -> {
      fill(side.put(side.domain().allocate(SIZE, ON_DEMAND)), 0, SIZE, 7);
      send(side, 2, 0, SIZE);
      side.sent(2);
    });

    b.run(side -> {
      side.received(1);
      assertFilled(side.region(), 0, SIZE, 7);
    });
  }
}
