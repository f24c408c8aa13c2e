package io.verbs4j.c.entry;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.verbs4j.DeviceOptions;
import io.verbs4j.RdmaException;
import io.verbs4j.c.bridge.CHeap;
import io.verbs4j.c.bridge.CObject;
import io.verbs4j.c.bridge.Verb;
import io.verbs4j.c.verbs.Adapter;
import io.verbs4j.c.verbs.Adapters;
import io.verbs4j.c.verbs.Context;
import io.verbs4j.c.verbs.DeviceQueries;
import io.verbs4j.c.verbs.Mr;
import io.verbs4j.c.verbs.Pd;
import io.verbs4j.c.verbs.PortQueries;
import io.verbs4j.ibverbs.abi.DeviceLayout.DeviceAttr;
import io.verbs4j.testkit.Testbed;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;
import java.util.regex.Pattern;

/**
 * The training run for the JDK's ahead-of-time cache: uses what a program's JVM will, so that those
 * classes are archived ready linked.
 */
final class ArchiveTraining {
  private static final Pattern SERVING =
      Pattern.compile(
          "io/verbs4j/([A-Z]|(c|spi|support|values|waiting|memory|monitoring|queues|connecting|devices|linux|soft|shm|iwarp|roce|ibverbs/abi)/).*\\.class");

  private ArchiveTraining() {}

  public static void main(String[] args) throws Exception {
    Entry.start(Arena.global().allocate(JAVA_LONG, Verb.values().length).address());
    for (String jar : args) {
      load(jar);
    }
    synchronized (CObject.LOCK) {
      for (Adapter adapter : Adapters.all()) {
        Context context = Context.open(adapter);
        long memory = CHeap.allocate(DeviceAttr.STRUCT.size());
        DeviceQueries.describe(context, memory);
        new PortQueries(context, 1).gid(0, memory);
        Mr.register(Pd.allocate(context), memory, 1, memory, 0);
        connect(adapter.info().provider());
        context.close();
      }
      Adapters.closeAll();
    }
  }

  private static void load(String jar) throws IOException, ClassNotFoundException {
    try (JarFile classes = new JarFile(jar)) {
      for (String name :
          classes.stream().map(JarEntry::getName).filter(SERVING.asMatchPredicate()).toList()) {
        String binaryName = name.substring(0, name.length() - ".class".length()).replace('/', '.');
        var _ = Class.forName(binaryName, false, ArchiveTraining.class.getClassLoader());
      }
    }
  }

  private static void connect(String provider) throws InterruptedException {
    try (Testbed testbed = Testbed.of(DeviceOptions.DEFAULT.withProviders(provider), 0)) {
      var _ = testbed.newPair();
    } catch (RdmaException _) {
      // There may be no loopback, as while an image is built. The archive is then a little smaller.
    }
  }
}
