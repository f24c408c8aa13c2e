import java.lang.ref.WeakReference;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.Callable;

/**
 * Has two copies of verbs4j open at once, as two applications in one server do, and requires both
 * loaders to be collected while the thread that used them lives on.
 *
 * <p>Takes a provider, a loopback address for each copy, and the jars.
 */
public final class TwoLoaders {
  public static void main(String[] args) throws Exception {
    List<WeakReference<ClassLoader>> loaders = useAndClose(args);
    long deadline = System.nanoTime() + 10_000_000_000L;
    while (!loaders.stream().allMatch(loader -> loader.refersTo(null))) {
      if (System.nanoTime() - deadline > 0) {
        throw new IllegalStateException(
            "a loader is still reachable; threads: " + Thread.getAllStackTraces().keySet());
      }
      System.gc();
      Thread.sleep(50);
    }
    System.out.println("collected");
  }

  private static List<WeakReference<ClassLoader>> useAndClose(String[] args) throws Exception {
    URL[] jars = new URL[args.length - 3];
    for (int i = 0; i < jars.length; i++) {
      jars[i] = Path.of(args[i + 3]).toUri().toURL();
    }
    try (var first = new URLClassLoader(jars, ClassLoader.getPlatformClassLoader());
        var second = new URLClassLoader(jars, ClassLoader.getPlatformClassLoader())) {
      exchange(first, args[0], args[1], () -> exchange(second, args[0], args[2], () -> null));
      return List.of(new WeakReference<>(first), new WeakReference<>(second));
    }
  }

  private static Object exchange(
      ClassLoader loader, String provider, String host, Callable<?> whileOpen) throws Exception {
    // As a server does. Every thread that starts meanwhile inherits the loader.
    ClassLoader before = Thread.currentThread().getContextClassLoader();
    Thread.currentThread().setContextClassLoader(loader);
    try {
      return loader
          .loadClass("org.example.plain.Exchange")
          .getMethod("run", String.class, String.class, Callable.class)
          .invoke(null, provider, host, whileOpen);
    } finally {
      Thread.currentThread().setContextClassLoader(before);
    }
  }
}
