package io.verbs4j.cli.selftest;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.verbs4j.cli.Commands;
import io.verbs4j.cli.Main;
import io.verbs4j.cli.Run;
import io.verbs4j.harness.Processes;
import io.verbs4j.spi.Provider;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Runs the jar as a user does, in an empty folder that is also the home. */
@Timeout(150)
class SelftestTest {
  private static final Path TARGET = Path.of("target").toAbsolutePath();
  private static final String JAR = TARGET.resolve("verbs4j.jar").toString();
  private static final String SIZES = "SendTest.aMessageArrivesWholeAndTouchesNothingElse";

  private final Commands commands = new Commands();

  @TempDir Path home;

  @AfterEach
  void noFileIsLeft() throws Exception {
    commands.close();
    assertThat(home).isEmptyDirectory();
  }

  private ProcessBuilder selftest(String classPath, String line) {
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(List.of("--enable-native-access=ALL-UNNAMED", "-Duser.home=" + home));
    command.addAll(List.of("-cp", classPath, Main.class.getName(), "selftest"));
    command.addAll(List.of(line.split(" ", -1)));
    ProcessBuilder builder = new ProcessBuilder(command).directory(home.toFile());
    builder.environment().put("HOME", home.toString());
    return builder;
  }

  private Run start(String line) throws IOException {
    return commands.spawn(selftest(JAR, line));
  }

  /** For runs that take too large a part of {@link Run#PATIENCE}. */
  private static Run ended(Run run) throws Exception {
    run.process().onExit().get(2, TimeUnit.MINUTES);
    return run;
  }

  private static JsonNode report(Run run) throws IOException {
    return new ObjectMapper().readTree(String.join("\n", run.out()));
  }

  private static List<String> details(JsonNode report) {
    return report
        .get("checks")
        .valueStream()
        .map(check -> check.get("result").asText() + " " + check.get("detail").asText())
        .map(String::strip)
        .toList();
  }

  @Test
  void itNamesTheHostAndTheDeviceInAnyLetterCase() throws Exception {
    Run run = start("--provider IWarp --device \tIWARP0\t \tchanneltest").succeeds();

    assertThat(String.join("\n", run.out()))
        .containsPattern("verbs4j +\\S+, build \\p{XDigit}{8}\n")
        .containsPattern("page_size +\\d+ kB\n")
        .containsPattern("device +iwarp0\n")
        .containsPattern("port_1 +active, MTU \\d+\n")
        .containsPattern("passed +\\d+ ms  ChannelTest.messagesComeBack")
        .contains("PASSED on iwarp0 (software): 2 passed, 0 skipped, 0 known defect, 0 failed")
        .doesNotContain("127.0.0.1", home.toString());
    assertThat(run.err()).isEmpty();
  }

  @Test
  @Tag("long")
  void aRunInWhichEveryCheckIsSkippedDoesNotPass() throws Exception {
    Run run = start("--provider iwarp MulticastTest");

    assertThat(run.status()).isEqualTo(1);
    assertThat(run.out().getLast())
        .startsWith("FAILED on iwarp0 (software): nothing was checked; 1 passed, 1 skipped");
  }

  @Test
  @Tag("long")
  void aWholeRunPassesFromTheJarAloneAndMeasuresSpeed() throws Exception {
    JsonNode report = report(ended(start("--provider roce --json")).succeeds());

    assertThat(report.at("/hosts/0/limits/queue_depth").asLong()).isPositive();
    assertThat(report.at("/totals/passed").asInt()).isGreaterThan(100);
    assertThat(report.get("speed").findValuesAsText("test"))
        .containsExactly("send-lat", "write-bw", "read-bw");
  }

  @Test
  @Tag("long")
  void corruptionAHangAndACrashEachFailTheirOwnCheck(@TempDir Path folder) throws Exception {
    Path services = Files.createDirectories(folder.resolve("META-INF/services"));
    Files.writeString(services.resolve(Provider.class.getName()), BrokenProvider.class.getName());
    String classPath = JAR + ":" + TARGET.resolve("test-classes") + ":" + folder;

    Run run = ended(commands.spawn(selftest(classPath, "--provider broken --json " + SIZES)));

    assertThat(run.status()).isEqualTo(1);
    assertThat(details(report(run)))
        .satisfiesExactly(
            open -> assertThat(open).isEqualTo("passed"),
            of1 -> assertThat(of1).isEqualTo("passed"),
            of1023 -> assertThat(of1023).matches("failed .*first wrong byte of 1023.* 500L.*"),
            of1024 -> assertThat(of1024).isEqualTo("failed hung: no result after 15 s"),
            of4096 -> assertThat(of4096).matches("failed the JVM that listens died.*SIGSEGV.*"),
            of4097 -> assertThat(of4097).isEqualTo("passed"),
            of64k ->
                assertThat(of64k).isEqualTo("failed the JVM that listens died with status 134"),
            of1m -> assertThat(of1m).isEqualTo("passed"),
            of5m -> assertThat(of5m).isEqualTo("passed"));
  }

  @Test
  @Tag("long")
  void whenItIsStoppedEvenEndsThatAreStuckGo() throws Exception {
    Run run = start("--provider iwarp");
    run.awaitLine(line -> line.contains("ArmingTest"));
    List<ProcessHandle> ends = run.process().children().toList();
    try {
      assertThat(ends).hasSize(2);
      for (ProcessHandle end : ends) {
        Processes.freeze(end.pid());
      }

      run.process().destroy();

      assertThat(run.status()).isNotZero();
      for (ProcessHandle end : ends) {
        end.onExit().get(10, TimeUnit.SECONDS);
      }
    } finally {
      ends.forEach(ProcessHandle::destroyForcibly);
    }
  }

  @Test
  @Tag("long")
  void aServerRefusesAStrangerServesOneRunAndEnds() throws Exception {
    Run server = start("--server --bind 127.0.0.1:0");
    String connect = "--connect 127.0.0.1:" + server.port();
    String secret = server.awaitLine(line -> line.contains("--secret")).replaceAll(".* ", "");

    assertThat(start(connect + " --secret guess").complaint()).endsWith("it refused the secret");
    assertThat(server.process().children()).isEmpty();

    ProcessBuilder builder = selftest(JAR, connect + " --provider roce --json CollectiveTest");
    builder.environment().put("VERBS4J_SECRET", secret);
    Run client = commands.spawn(builder).succeeds();

    assertThat(report(client).get("hosts").findValuesAsText("device"))
        .containsExactly("roce0", "roce0");
    assertThat(client.out()).noneMatch(line -> line.contains(secret));
    assertThat(server.succeeds().err()).singleElement().asString().contains("refused 127.0.0.1");
  }

  @Test
  @Tag("long")
  void aCrashAtTheServerFailsOneCheck() throws Exception {
    Run server = start("--server --bind 127.0.0.1:0");
    String secret = server.awaitLine(line -> line.contains("--secret")).replaceAll(".* ", "");
    Run client =
        start(
            "--connect 127.0.0.1:%d --secret %s --provider iwarp SendTest WriteAndReadTest"
                .formatted(server.port(), secret));
    client.awaitLine(line -> line.contains("SendTest"));

    server.process().children().forEach(ProcessHandle::destroyForcibly);

    assertThat(client.status()).isEqualTo(1);
    assertThat(client.out())
        .filteredOn(line -> line.matches("FAILED +\\d+ ms .*"))
        .singleElement()
        .asString()
        .endsWith("the JVM that listens died with status 137");
    server.succeeds();
  }

  @Test
  @Tag("long")
  void optionsForEveryJvmDoNotBreakTheEnds() throws Exception {
    ProcessBuilder builder = selftest(JAR, "--provider shm ChannelTest");
    // Through env, since spawn takes the first out of the environment.
    builder
        .command()
        .addAll(0, List.of("env", "JAVA_TOOL_OPTIONS=-XX:+UseG1GC", "_JAVA_OPTIONS=-Xlog:gc"));

    commands.spawn(builder).succeeds();
  }

  @Test
  @Tag("long")
  void anUnknownCheckIsAnsweredWithThoseThatExist() throws Exception {
    assertThat(start("SendTset").complaint()).contains("ChannelTest, ", "SendTest, ");
    assertThat(start("sendtest.nope").complaint()).contains(SIZES).doesNotContain("ChannelTest");
  }

  @Test
  @Tag("long")
  void aFullRunWhoseSuiteStartsNoTestFails() throws Exception {
    ProcessBuilder builder = selftest(JAR, "--provider shm");
    builder.command().add(1, "-Djunit.platform.execution.dryRun.enabled=true");
    Run run = commands.spawn(builder);

    assertThat(run.status()).isEqualTo(1);
    assertThat(run.out()).anyMatch(line -> line.endsWith("suite: it started no test"));
  }

  @Test
  @Tag("long")
  void aReportThatCannotBeWrittenFailsTheRun() throws Exception {
    ProcessBuilder builder =
        selftest(JAR, "--provider shm SPEED").redirectOutput(new File("/dev/full"));

    assertThat(commands.spawn(builder).complaint()).endsWith("cannot write to standard output");
  }

  @Test
  @Tag("long")
  void thePrintedCommandWorksAfterASlipAndALostServerEndsIt() throws Exception {
    Run server = start("--server --provider roce --bind 127.0.0.1:0");
    String printed =
        server.awaitLine(line -> line.contains("--secret")).replaceAll(".*selftest ", "");

    assertThat(start(printed + " --device nope").complaint()).contains("unknown device");
    Run client = start(printed);
    client.awaitLine(line -> line.startsWith("passed") && line.contains("Test."));
    server.kill();

    assertThat(client.status()).isEqualTo(1);
    assertThat(client.out().getLast()).containsPattern(" 1 failed, \\d+ not run");
  }
}
