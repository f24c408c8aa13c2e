package io.verbs4j.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

class MainTest {
  @AutoClose final Commands verbs4j = new Commands();

  static Set<String> commands() {
    return Main.commandLine().getSubcommands().keySet();
  }

  @Test
  void withNoArgumentsItListsTheCommands() throws Exception {
    Run run = verbs4j.start("");

    assertThat(run.status()).isEqualTo(2);
    assertThat(String.join("\n", run.err()))
        .contains("devices", "query", "perf", "rping", "ucmatose", "udaddy");
  }

  @ParameterizedTest
  @MethodSource("commands")
  void helpEndsWithExamplesThatParse(String command) throws Exception {
    List<String> help = verbs4j.start(command + " --help").succeeds().out();

    List<String> examples = help.subList(help.indexOf("Examples:") + 1, help.size());
    assertThat(examples).isNotEmpty().allMatch(line -> line.startsWith("  verbs4j " + command));
    for (String example : examples) {
      String[] words = example.replace("  verbs4j ", "").replace("'", "").split(" ", -1);
      assertThat(Main.commandLine().parseArgs(words).subcommand().unmatched()).isEmpty();
    }
  }

  @ParameterizedTest
  @MethodSource("commands")
  void everyCommandTellsItsVersion(String command) throws Exception {
    assertThat(verbs4j.start(command + " --version").succeeds().out())
        .singleElement()
        .asString()
        .startsWith("verbs4j ");
  }

  @ParameterizedTest
  @ValueSource(strings = {"devices", "doctor", "query", "perf", "rping", "ucmatose", "udaddy"})
  void anUnknownProviderIsNamedWithTheKnownOnes(String command) throws Exception {
    assertThat(verbs4j.start(command + " --provider pigeon").complaint()).contains("pigeon", "shm");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          frobnicate                                      | frobnicate
          --frob                                          | --frob
          devices --frob                                  | --frob
          devices extra                                   | extra
          query                                           | HOST
          query 300.1.2.3                                 | 300.1.2.3
          query 127.0.0.1:65536                           | 65536
          query [::1                                      | [::1
          query 127.0.0.1:                                | port
          perf --frob                                     | --frob
          perf fast-lat                                   | unknown test 'fast-lat'
          perf --size 0                                   | --size
          perf --size -8                                  | -8
          perf --size 8,4q                                | 4q
          perf --size 2GiB                                | 2GiB
          perf --size 99999999999999999999                | 99999999999999999999
          perf --size                                     | --size
          perf --duration soon                            | soon
          perf --duration 0                               | --duration
          perf --warmup -1                                | --warmup
          perf --depth 0                                  | --depth
          perf --depth 100000                             | --depth 100000
          perf send-bw --depth 4 --batch 5                | --batch 5
          perf send-bw --verify --size 1GiB --depth 2     | --verify
          perf --connect 127.0.0.1:port                   | port
          perf --connect 1.2.3.4.5                        | 1.2.3.4.5
          perf --server --connect 127.0.0.1               | --connect
          perf --bind 127.0.0.1                           | --bind
          perf --persistent                               | --persistent
          perf --max-memory 1m                            | --max-memory
          perf --server --max-memory lots                 | lots
          perf --cpus 0,1,2                               | --cpus
          perf --cpus 99999                               | --cpus
          selftest --provider pigeon                      | unknown provider 'pigeon'
          selftest --device pigeon0                       | shm0
          selftest --server --device pigeon0              | pigeon0
          selftest PigeonTest                             | PigeonTest
          selftest --slowdown 0                           | --slowdown
          selftest --connect 127.0.0.1                    | --secret
          selftest --server --secret word                 | --secret
          selftest --server --json                        | --server
          selftest --bind 127.0.0.1                       | --bind
          rping -c -p 70000                               | 70000
          rping -c -a 300.1.2.3                           | 300.1.2.3
          rping -c -S big                                 | big
          rping -c -C -1                                  | Invalid count -1
          ucmatose -c 0                                   | -c
          ucmatose -t 256                                 | 256
          ucmatose -a 32                                  | 32
          ucmatose -P sctp                                | sctp
          ucmatose -f morse                               | morse
          ucmatose -f ip -s localhost                     | localhost
          udaddy -p 7174                                  | --port
          udaddy -S -1                                    | -1
          udaddy -b 300.1.2.3                             | 300.1.2.3
          """)
  void badInputGetsOneLineThatNamesIt(String line, String named) throws Exception {
    Run run = verbs4j.start(line);

    assertThat(run.complaint()).contains(named).doesNotContain("Exception");
    assertThat(run.out()).isEmpty();
  }

  @Test
  void controlCharactersInAnErrorAreEscaped() throws Exception {
    assertThat(verbs4j.start("perf a\033[2J\nb\u202Ec").complaint())
        .contains("'a\\x{1b}[2J\\x{a}b\\x{202e}c'");
  }

  @ParameterizedTest
  @CsvSource({
    "do, doctor",
    "perf --thr, --thread-safe",
    "perf read-b, read-bw",
    "query --provider iw, iwarp"
  })
  void bashCompletes(String typed, String completed, @TempDir Path folder) throws Exception {
    Path script =
        Files.write(folder.resolve("script"), verbs4j.start("completion").succeeds().out());
    String press =
        """
        . "$0"
        COMP_LINE="verbs4j $1" COMP_WORDS=(verbs4j $1)
        COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
        _complete_verbs4j
        echo ${COMPREPLY[@]}
        """;

    Process bash = new ProcessBuilder("bash", "-c", press, script.toString(), typed).start();

    assertThat(bash.inputReader().readAllLines()).containsExactly(completed);
  }

  @Test
  void theProcessExitsWithTheCommandsStatus() throws Exception {
    Run run = verbs4j.spawn("perf --size huge");

    assertThat(run.complaint()).startsWith("verbs4j perf: ").contains("huge");
    assertThat(run.status()).isEqualTo(2);
  }

  @Test
  void aBadProviderInTheEnvironmentIsNamed() throws Exception {
    Run run = verbs4j.spawn(List.of("env", "VERBS4J_PROVIDER=pigeon"), "perf");

    assertThat(run.complaint()).contains("unknown provider 'pigeon'");
  }
}
