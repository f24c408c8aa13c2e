package io.verbs4j.shm;

import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.CompletionStatus;
import io.verbs4j.Listener;
import io.verbs4j.harness.Processes;
import java.io.BufferedReader;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** Another process, which plays one of the parts in {@link #main}. */
final class Peer implements AutoCloseable {
  static final long GREETING = 0x5EED_F00D;

  private final Process process;
  private final BufferedReader output;

  Peer(List<String> command) throws IOException {
    process = new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.DISCARD).start();
    output = process.inputReader();
  }

  static Peer start(String part, int port) throws IOException {
    List<String> command = java(Peer.class);
    command.addAll(List.of(part, Integer.toString(port)));
    return new Peer(command);
  }

  static List<String> java(Class<?> program, String... options) {
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(List.of(options));
    command.addAll(List.of("--enable-native-access=ALL-UNNAMED", "-XX:-UsePerfData"));
    command.addAll(List.of("-cp", System.getProperty("java.class.path"), program.getName()));
    return command;
  }

  String line() throws IOException {
    return output.readLine();
  }

  void kill() throws InterruptedException {
    process.destroyForcibly();
    exitCode();
  }

  /** Returns once every thread has stopped. */
  void freeze() throws Exception {
    Processes.freeze(process.pid());
  }

  void thaw() throws Exception {
    Processes.thaw(process.pid());
  }

  int exitCode() throws InterruptedException {
    assertThat(process.waitFor(End.PATIENCE)).isTrue();
    return process.exitValue();
  }

  @Override
  public void close() {
    process.descendants().forEach(ProcessHandle::destroyForcibly);
    process.destroyForcibly();
  }

  public static void main(String[] arguments) throws Exception {
    int port = Integer.parseInt(arguments[1]);
    try (End end = new End()) {
      end.queuePair.postReceive(0, end.region, 8, 8);
      if (arguments[0].equals("server")) {
        Listener listener =
            end.device.listen(new InetSocketAddress(End.ANY_PORT.getAddress(), port));
        System.out.println(listener.address().getPort());
        end.accept(listener);
      } else {
        end.connect(port);
      }
      switch (arguments[0]) {
        case "writer" -> writeUntilRefused(end);
        case "greeter" -> greet(end);
        default -> {
          assertThat(end.connection.awaitDisconnect(End.PATIENCE)).isTrue();
          System.out.println(
              end.region.segment().get(JAVA_LONG, 0)
                  + " "
                  + end.region.segment().get(JAVA_LONG, 8));
        }
      }
    }
  }

  private static void greet(End end) throws Exception {
    end.region.segment().set(JAVA_LONG, 0, GREETING);
    end.takeDirectPath();
    end.queuePair.postFetchAndAdd(0, end.region, 16, end.peer, 0, 1);
    assertThat(end.next()).isEqualTo(CompletionStatus.SUCCESS);
    end.queuePair.postSend(0, end.region, 0, 8);
    assertThat(end.next()).isEqualTo(CompletionStatus.SUCCESS);
  }

  private static void writeUntilRefused(End end) throws Exception {
    end.region.segment().fill((byte) 1);
    end.takeDirectPath();
    end.write(End.BYTES);
    System.out.println("writing");
    long deadline = System.nanoTime() + End.PATIENCE.toNanos();
    CompletionStatus status;
    do {
      status = end.write(End.BYTES);
    } while (status == CompletionStatus.SUCCESS && deadline - System.nanoTime() > 0);
    System.out.println(status);
  }
}
