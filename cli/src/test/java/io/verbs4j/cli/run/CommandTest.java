package io.verbs4j.cli.run;

import static io.verbs4j.harness.Prerequisites.needsFile;
import static io.verbs4j.harness.Prerequisites.needsProgram;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.cli.Run;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What the command itself does with its program, its flags and the library. */
class CommandTest {
  @AutoClose final Host host = new Host();
  @TempDir Path folder;

  @Test
  void theProgramHasTheCommandsProcessStreamsArgumentsAndStatus() throws Exception {
    Files.writeString(
        folder.resolve("script"),
        "echo $$; cat; echo problem >&2; printf %s \"$1\" | od -An -tx1; echo \"$2\"; echo more >&7; exit 42");
    Run run =
        host.shell(
            "echo input > %1$s/in; LC_ALL=C exec verbs4j run sh %1$s/script \"$(printf '\\303\\251\\377')\" --help < %1$s/in 7>&1"
                .formatted(folder));

    assertThat(run.status()).isEqualTo(42);
    assertThat(run.out())
        .containsExactly("" + run.process().pid(), "input", " c3 a9 ff", "--help", "more");
    assertThat(run.err()).containsExactly("problem");
  }

  @Test
  void theProgramInheritsNoDescriptorOrBlockedSignalOfTheJvm() throws Exception {
    String look = "sh -c 'ls /proc/$$/fd; exec grep SigBlk /proc/self/status'";
    String masks = "grep SigBlk /proc/self/status";

    assertThat(host.run("-- " + look).succeeds().out())
        .isEqualTo(host.shell(look).succeeds().out());
    assertThat(host.run("-- " + masks).succeeds().out())
        .isEqualTo(host.shell("exec " + masks).succeeds().out());
  }

  @Test
  void aSignalEndsAProgramThatWaitsForAnEvent() throws Exception {
    needsProgram("rping", "rdmacm-utils");
    Run server = host.run("-- rping -s -a 127.0.0.1");
    host.awaitPort(server, 7174);

    server.process().destroy();

    assertThat(server.status()).isEqualTo(128 + 15);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          --                              | Name a program                  | 2
          --los 1 true                    | '--los'                         | 2
          --loss 2 true                   | --loss: '2'                     | 2
          --strict=no true                | --strict                        | 2
          --status success true           | --status: 'success'             | 2
          --cut-after soon true           | --cut-after: 'soon'             | 2
          --provider ibverbs true         | 'ibverbs'                       | 2
          --set roce.adress=1 true        | did you mean roce.address       | 2
          --set roce.address true         | NAME=VALUE                      | 2
          --export ""                     | needs a folder                  | 2
          --export "/tmp/a b"             | space                           | 1
          no-such-program                 | no-such-program: No such file   | 127
          /dev/null                       | Permission denied               | 126
          """)
  void badInputGetsOneLineThatNamesIt(String line, String named, int status) throws Exception {
    Run run = host.run(line);

    assertThat(run.complaint()).startsWith("verbs4j run: ").contains(named);
    assertThat(run.status()).isEqualTo(status);
  }

  @Test
  void flagsChooseTheDevicesAndTheirSettingsHoweverTheyAreTyped() throws Exception {
    needsProgram("ibv_devinfo", "ibverbs-utils");
    Run run =
        host.run("--Provider ' RoCE ' --provider=SHM --set ' verbs4j.roce.mtu = 1024' ibv_devinfo");

    assertThat(
            run.succeeds().out().stream()
                .filter(line -> line.matches("(hca_id|\\s+active_mtu).*"))
                .map(line -> line.replaceAll(".*:\\s+", "")))
        .containsExactly("roce0", "1024 (3)", "shm0", "4096 (5)");
  }

  @Test
  void withNoCompilerTheFirstRunSaysSo() throws Exception {
    Run run = host.shell("PATH=/nowhere XDG_CACHE_HOME=" + folder + " exec verbs4j run /bin/true");

    assertThat(run.complaint()).contains("needs a C compiler", "--export");
    assertThat(folder.resolve("verbs4j")).isEmptyDirectory();
  }

  @Test
  @Tag("long")
  void anExportedLibraryBuildsWithoutWarningsAndThenNeedsNoCompiler() throws Exception {
    needsProgram("ibv_devices", "ibverbs-utils");
    Path exported = folder.resolve("it's-here");
    assertThat(host.run("--export \"" + exported + '"').succeeds().err()).isEmpty();

    Run run =
        host.shell(
            "PATH=/nowhere; JAR=\"%1$s/verbs4j.jar\"; eval \"$(verbs4j run --provider iwarp --export \"%1$s\")\"; /usr/bin/ibv_devices"
                .formatted(exported));

    assertThat(run.succeeds().out()).hasSize(3).last().asString().contains("iwarp0");
    assertThat(run.err()).isEmpty();
  }

  @Test
  @Tag("long")
  void aUserWithNoRightsAndACacheThatOthersCanWriteToGetsAPrivateOne() throws Exception {
    needsProgram("ibv_devices", "ibverbs-utils");
    Run run =
        host.shell(
            """
            mkdir -m 777 %1$s/verbs4j
            XDG_CACHE_HOME=%1$s exec unshare --map-user=4321 --map-group=4321 "$JAVA" -Djava.io.tmpdir=%1$s -jar "$JAR" \\
              run -- sh -c 'id -u; grep CapEff /proc/self/status; ibv_devices | wc -l'
            """
                .formatted(folder));

    assertThat(run.succeeds().out()).containsExactly("4321", "CapEff:\t0000000000000000", "5");
    assertThat(folder.resolve("verbs4j")).isEmptyDirectory();
    assertThat(folder.resolve("verbs4j-4321")).isDirectoryContaining("glob:**.so");
  }

  @Test
  void aJavaProgramUnderItUsesItsOwnJvm() throws Exception {
    Run run = host.run("-- verbs4j perf send-lat --duration 50ms --provider iwarp");

    assertThat(run.succeeds().out()).anyMatch(line -> line.startsWith("send-lat"));
    assertThat(host.run("-- verbs4j devices").succeeds().err()).isEmpty();
  }

  /** Or else a program would hand our objects to the real library. */
  @ParameterizedTest
  @ValueSource(strings = {"libibverbs.so.1", "librdmacm.so.1"})
  void everyPublicFunctionIsDefinedWithItsVersion(String library) throws Exception {
    needsProgram("nm", "binutils");
    needsFile("/usr/include/rdma/rdma_verbs.h", "librdmacm-dev");
    String symbols = "nm -D --defined-only -j ";
    List<String> real =
        host.shell(symbols + "$(cc -print-file-name=" + library + ")").succeeds().out();
    List<String> ours = host.run("sh -c '" + symbols + "$LD_PRELOAD'").succeeds().out();

    // Those that are left out are for the kernel's structures, which only librdmacm has.
    assertThat(
            real.stream()
                .filter(name -> name.matches(".*@@[A-Z]+_1\\..*") && !name.contains("_kern@")))
        .hasSizeGreaterThan(60)
        .isSubsetOf(ours);
  }
}
