package io.verbs4j.support;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class DurationsTest {
  @ParameterizedTest
  @ValueSource(longs = {0, 60, -60, 9_223_372_035L, 9_223_372_036L, Long.MAX_VALUE})
  void aShareIsTheQuotientAlsoWhereNanosecondsOverflow(long seconds) {
    Duration whole = Duration.ofSeconds(seconds, 999_999_999);

    assertThat(Durations.share(whole, 7)).isEqualTo(whole.dividedBy(7));
  }
}
