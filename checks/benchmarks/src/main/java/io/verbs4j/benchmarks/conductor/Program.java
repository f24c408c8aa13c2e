package io.verbs4j.benchmarks.conductor;

import io.verbs4j.cli.support.ThisJvm;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** How to start the ends of a contender, which take orders as {@code ends.Host} describes. */
public record Program(Command command, Map<String, String> variables, Place place, boolean alone) {
  /** Gives a command line, and builds what that needs. */
  public interface Command {
    /** The command line, which is the same for both ends. */
    List<String> in(BenchContext context) throws IOException, InterruptedException;
  }

  /** Where the ends run. */
  public enum Place {
    /** Each working thread is pinned to a CPU of its own. */
    APART,
    /** Both processes have one and the same CPU, and can tell. */
    ONE_CPU,
    /** Both processes have both CPUs. */
    UNPINNED,
    /** Unpinned, and at the two ends of {@link Launch#longPath}. */
    DISTANT
  }

  /** A client and a server, each pinned to a CPU of its own. */
  public static Program of(Command command) {
    return new Program(command, Map.of("BENCH_THREADS", "1"), Place.APART, false);
  }

  /** A class of this module. */
  public static Program java(Class<?> main, String... jvmOptions) {
    return of(_ -> ThisJvm.command(List.of(jvmOptions), main.getName()));
  }

  /** One of the limits in {@code limits.c}. */
  public static Program limit(String name) {
    return of(context -> List.of(context.program("limits"), name));
  }

  /** With one of the ends' own settings. */
  public Program with(String setting, Object value) {
    return withVariable("BENCH_" + setting, value);
  }

  /** A copy with this flag of the ends turned on. */
  public Program with(String flag) {
    return with(flag, 1);
  }

  /** With any variable of the environment. */
  public Program withVariable(String name, Object value) {
    Map<String, String> more = new HashMap<>(variables);
    more.put(name, value.toString());
    return new Program(command, more, place, alone);
  }

  /** A copy whose ends run in another place. */
  public Program at(Place other) {
    return new Program(command, variables, other, alone);
  }

  /** A copy that has a client only. */
  public Program withNoServer() {
    return new Program(command, variables, place, true);
  }

  /** A contender that runs this program. */
  public Contender named(String name) {
    return new Contender(name, this::start);
  }

  RunningContender start(Launch rig, int largestSize) throws IOException, InterruptedException {
    ProcessGroup group = rig.newCrew();
    Program both = with("SIZE", largestSize).with("SCRATCH", rig.newFolder());
    if (alone) {
      return new Ends(group, List.of(both.startEnd(rig, group, false)));
    }
    Process server = both.startEnd(rig, group, true);
    Process client = both.with("PORT", group.answer(server)).startEnd(rig, group, false);
    return new Ends(group, List.of(client, server));
  }

  /** Starts one end, and waits for nothing. */
  public Process startEnd(Launch rig, ProcessGroup group, boolean server)
      throws IOException, InterruptedException {
    BenchContext context = rig.context();
    String both = context.cpu(false) + "," + context.cpu(true);
    List<String> line = new ArrayList<>();
    line.addAll(List.of("taskset", "-c", place == Place.ONE_CPU ? "" + context.cpu(false) : both));
    Program end = with("SERVER", server ? 1 : 0).with("HOST", "127.0.0.1");
    if (place == Place.APART) {
      end = end.with("PIN", context.cpu(server)).with("OTHER_CPU", context.cpu(!server));
    } else if (place == Place.DISTANT) {
      end = end.with("HOST", "192.0.2.2");
      line.addAll(List.of("nsenter", "--net=" + rig.longPath().get(server ? 1 : 0)));
    }
    line.addAll(command.in(context));
    return group.start(line, end.variables);
  }
}
