package io.verbs4j.agent;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.verbs4j.Rdma;
import io.verbs4j.agent.End.Api;
import io.verbs4j.harness.Jvm;
import java.io.IOException;
import java.lang.classfile.ClassFile;
import java.lang.classfile.ClassTransform;
import java.lang.classfile.MethodModel;
import java.net.SocketException;
import java.net.StandardProtocolFamily;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;
import java.util.logging.LogManager;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The agent starts with one flag, or stays out and says why. */
class StartTest extends Scene {
  @Test
  void leavesTheProgramItsOwnLibraryAndNoMoreAccess() throws Exception {
    Jvm program = agent("");
    new Pair(program, program).connect().move();
    program.run(() -> {
      Module own = StartTest.class.getModule();
      assertThat(own.isNativeAccessEnabled()).isFalse();
      assertThat(Object.class.getModule().isOpen("sun.nio.ch", own)).isFalse();
      assertThat(Object.class.getModule().isOpen("java.lang", own)).isFalse();
    });
    assertThat(program.output()).isEmpty();
    assertThat(
            program.<List<String>>call(
                () -> Rdma.providers().stream().map(each -> each.name()).toList()))
        .containsExactlyInAnyOrder("shm", "ibverbs", "iwarp", "roce");
    try (JarFile jar = new JarFile(Agents.JAR)) {
      assertThat(jar.stream().map(JarEntry::getName).filter(name -> name.endsWith(".class")))
          .allMatch(name -> name.startsWith("io/verbs4j/agent/"));
    }
  }

  @Test
  void programCanStillChooseItsNetworkStackAndLogging() throws Exception {
    Process program =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-javaagent:" + Agents.JAR + "=addresses=127.0.0.0/8",
                "-cp",
                "target/test-classes",
                Chooser.class.getName())
            .redirectErrorStream(true)
            .start();
    assertThat(program.inputReader().readAllLines())
        .containsExactly("IPv6 not available", Chooser.Logging.class.getName());
  }

  static final class Chooser {
    public static final class Logging extends LogManager {}

    static void main() throws IOException {
      System.setProperty("java.net.preferIPv4Stack", "true");
      System.setProperty("java.util.logging.manager", Logging.class.getName());
      try {
        SocketChannel.open(StandardProtocolFamily.INET6).close();
      } catch (UnsupportedOperationException e) {
        System.out.println(e.getMessage());
      }
      System.out.println(LogManager.getLogManager().getClass().getName());
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      value = {
        "eager | --illegal-native-access=deny | native access is denied",
        "prots=80 | -Dx | unknown setting 'prots'; did you mean ports?",
        "addresses=10.0.0.0/33 | -Dx | the setting addresses: '33' is not a prefix length from 0 to 32"
      })
  void staysOutAndSaysWhy(String options, String flag, String cause) throws Exception {
    Jvm client = agent(options, flag);
    Pair pair = new Pair(client, agent("")).connect();
    pair.chat();
    pair.chat();
    assertThat(pair.server.moved("connections")).isZero();
    assertThat(client.exit())
        .startsWith("verbs4j agent: staying out, since ")
        .contains(cause)
        .hasLineCount(1);
  }

  @Test
  void runsOnceIfNamedTwiceAndWithNativeAccessGivenByFlag() throws Exception {
    Jvm program =
        agent(
            "",
            "-javaagent:" + Agents.JAR,
            "--illegal-native-access=deny",
            "--enable-native-access=ALL-UNNAMED");
    new Pair(program, program).connect().move();
    assertThat(program.exit()).contains("named twice").hasLineCount(1);
  }

  @Test
  void anyJvmCanLoadItAndAnotherVersionIsToldWhy() throws Exception {
    try (JarFile jar = new JarFile(Agents.JAR)) {
      byte[] entry =
          jar.getInputStream(jar.getEntry("io/verbs4j/agent/Premain.class")).readAllBytes();
      assertThat(ClassFile.of().parse(entry).majorVersion()).isEqualTo(ClassFile.JAVA_8_VERSION);
    }
    Jvm other = plain();
    other.run(() -> {
      System.setProperty("java.specification.version", "26");
      Premain.premain(null, null);
    });
    assertThat(other.exit()).contains("it knows the internals of Java 25, and this is Java 26");
  }

  @Test
  void staysOutOfAJdkWhoseSocketsDiffer(@TempDir Path patch) throws Exception {
    byte[] original =
        Object.class.getResourceAsStream("/sun/nio/ch/SocketChannelImpl.class").readAllBytes();
    byte[] changed =
        ClassFile.of()
            .transformClass(
                ClassFile.of().parse(original),
                ClassTransform.dropping(part ->
                    part instanceof MethodModel method
                        && method.methodName().equalsString("sendOutOfBandData")));
    Files.write(
        Files.createDirectories(patch.resolve("sun/nio/ch")).resolve("SocketChannelImpl.class"),
        changed);
    Jvm client = agent("", "--patch-module=java.base=" + patch);
    Pair pair = new Pair(client, agent("")).connect();
    pair.chat();
    pair.chat();
    assertThat(pair.server.moved("connections")).isZero();
    assertThat(client.exit())
        .contains(
            "does not know this JDK's internals: SocketChannelImpl has 0 places for sendUrgent, not 1");
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void otherSelectorsAtEitherEndKeepItOnTcp(boolean atClient) throws Exception {
    Jvm odd = agent("", "-Djava.nio.channels.spi.SelectorProvider=sun.nio.ch.PollSelectorProvider");
    (atClient ? new Pair(odd, agent("")) : new Pair(agent(""), odd)).connect().stay("failure");
  }

  @Test
  void optionsAtEitherEndLeaveAConnectionOut() throws Exception {
    Jvm open = agent("");
    Jvm choosy = agent("skip-ports=7000,addresses=127.0.0.1");
    new Pair(choosy, open).connect().move();
    new Pair(choosy, open).connect(Api.SOCKET, "::1").stay("excluded");
    new Pair(open, choosy).connect(Api.SOCKET, "::1").stay("excluded");
    Pair pair = new Pair(choosy, open);
    pair.server.run(end -> end.listen(Api.SOCKET, Pair.LOOPBACK, 7000));
    pair.client.run(end -> end.connect(Api.SOCKET, Pair.LOOPBACK, 7000));
    pair.server.run(End::accept);
    pair.chat();
    pair.chat();
    assertThat(pair.client.counter("tcp", "stayed_excluded")).isEqualTo(3);
  }

  @Test
  void shortOfDescriptorsItStaysOnTcpAndLogsThatOnce() throws Exception {
    List<String> limited = new ArrayList<>(network.prefix());
    limited.addAll(List.of("prlimit", "--nofile=256"));
    Jvm tight = keep(new Jvm(limited, List.of("-javaagent:" + Agents.JAR)));
    tight.run(() -> {
      for (int i = 0; i < 130; i++) {
        End.held(-i).channel = SocketChannel.open();
      }
    });
    Jvm roomy = agent("");
    new Pair(tight, roomy).connect().stay("limit");
    new Pair(tight, roomy).connect().stay("limit");
    new Pair(roomy, tight).connect().stay("limit");
    assertThat(tight.exit()).containsOnlyOnce("over half of its descriptors");
  }

  @Test
  void withoutSharedMemoryItStaysOnTcpAndLogsWhy() throws Exception {
    List<String> limited = new ArrayList<>(network.prefix());
    limited.addAll(List.of("prlimit", "--fsize=1000000"));
    Jvm server = keep(new Jvm(limited, List.of("-javaagent:" + Agents.JAR)));
    Jvm client = agent("");
    new Pair(client, server).connect().stay("failure");
    new Pair(client, server).connect().stay("failure");
    assertThat(server.exit()).containsOnlyOnce("ftruncate: File too large");
  }

  @Test
  void movedConnectionRefusesToTakeUrgentData() throws Exception {
    Jvm program = agent("");
    Pair pair = new Pair(program, program).connect().move();
    pair.client.run(end ->
        assertThatThrownBy(() -> end.socket.setOOBInline(true))
            .isInstanceOf(SocketException.class)
            .hasMessageContaining("set the option sooner"));
  }
}
