package io.verbs4j.agent;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.net.InetAddress;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class OptionsTest {
  @ParameterizedTest
  @ValueSource(
      strings = {
        "ports=80,9000-9010,skip-ports=9005,report",
        " Ports = 80 ; 9000 - 9010 , SKIP_PORTS=9005,, Report=yes",
        "ports=80,report,ports=9000-9010,skip-ports=9005"
      })
  void readsListsHoweverTheyAreTyped(String text) {
    Options options = Options.parse(text);
    assertThat(IntStream.of(79, 80, 8999, 9000, 9005, 9010, 9011).filter(options::coversPort))
        .containsExactly(80, 9000, 9010);
    assertThat(options.report).isTrue();
    assertThat(options.eager).isFalse();
  }

  @Test
  void readsTheSpin() {
    assertThat(Options.parse("spin=20us").spin).hasNanos(20_000);
    assertThat(Options.parse("spin=0").spin).isZero();
  }

  @Test
  void matchesPeersByRange() {
    Options.Peers peers =
        Options.parse("addresses=10.1.0.0/17,fd00::/8,skip-addresses=10.1.2.3").peers();
    assertThat(
            Stream.of(
                    "10.1.127.255",
                    "10.1.128.0",
                    "10.1.2.3",
                    "10.1.2.2",
                    "fd12::1",
                    "fc00::1",
                    "a01::")
                .filter(each -> peers.test(InetAddress.ofLiteral(each))))
        .containsExactly("10.1.127.255", "10.1.2.2", "fd12::1");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      value = {
        "port=80 | did you mean ports?",
        "ports=0 | '0' is not a port",
        "ports=90-80 | '80' is not a port from 90",
        "ports | '' is not a port",
        "ports=80,reprot | 'reprot' is not a port",
        "providers=roce | 'roce' is not one of",
        "spin=50 | '50' is not a time below a second",
        "eager=maybe | not true or false",
        "secret-file=/no/such/file | cannot read '/no/such/file'",
        "addresses=localhost | 'localhost' is not an IP address"
      })
  void namesWhatIsWrong(String text, String cause) {
    assertThatThrownBy(() -> Options.parse(text).peers())
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageContaining(cause);
  }
}
