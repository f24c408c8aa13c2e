package io.verbs4j.cli.selftest;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.verbs4j.DeviceInfo;
import io.verbs4j.DeviceOptions;
import io.verbs4j.RdmaException;
import io.verbs4j.devices.Providers;
import io.verbs4j.spi.DeviceContext;
import io.verbs4j.spi.DeviceDriver;
import io.verbs4j.spi.DomainDriver;
import io.verbs4j.spi.Provider;
import io.verbs4j.spi.QueuePairContext;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.concurrent.Semaphore;
import java.util.function.Consumer;

/** {@code iwarp}, with a fault for each of some sizes of a received message. */
public final class BrokenProvider implements Provider {
  static final int CORRUPTED = 1023;
  static final int HANGS = 1024;
  static final int FAULTS = 4096;
  static final int ABORTS = 65_536;

  private volatile MemorySegment lastRegistered;

  private interface Hook {
    void before(String method, Object[] arguments) throws Throwable;
  }

  @Override
  public String name() {
    return "broken";
  }

  @Override
  public int rank() {
    return Integer.MAX_VALUE;
  }

  @Override
  public List<DeviceInfo> devices(Consumer<String> skipped) throws RdmaException {
    return real().devices(skipped);
  }

  @Override
  public void checkReaches(
      DeviceInfo device, InetSocketAddress destination, DeviceOptions options, boolean only)
      throws RdmaException {
    real().checkReaches(device, destination, options, only);
  }

  @Override
  public DeviceDriver open(DeviceInfo device, DeviceOptions options, DeviceContext context)
      throws RdmaException {
    return hooked(DeviceDriver.class, real().open(device, options, context), this::intercept);
  }

  private void intercept(String method, Object[] arguments) throws Throwable {
    switch (method) {
      case "register" -> lastRegistered = (MemorySegment) arguments[0];
      case "newQueuePair" ->
          arguments[0] = hooked(QueuePairContext.class, arguments[0], this::intercept);
      case "completeReceive" -> misbehave((int) arguments[1]);
      default -> {}
    }
  }

  @SuppressWarnings("restricted")
  private void misbehave(int length) throws Throwable {
    Linker linker = Linker.nativeLinker();
    switch (length) {
      case CORRUPTED -> lastRegistered.set(JAVA_BYTE, 505, (byte) 0);
      case HANGS -> new Semaphore(0).acquireUninterruptibly();
      case FAULTS -> MemorySegment.ofAddress(8).reinterpret(1).set(JAVA_BYTE, 0, (byte) 1);
      case ABORTS ->
          linker
              .downcallHandle(
                  linker.defaultLookup().findOrThrow("abort"), FunctionDescriptor.ofVoid())
              .invoke();
      default -> {}
    }
  }

  private static <T> T hooked(Class<T> type, Object real, Hook hook) {
    return type.cast(
        Proxy.newProxyInstance(
            type.getClassLoader(),
            new Class<?>[] {type},
            (_, method, arguments) -> {
              hook.before(method.getName(), arguments);
              try {
                Object result = method.invoke(real, arguments);
                return result instanceof DomainDriver
                    ? hooked(DomainDriver.class, result, hook)
                    : result;
              } catch (InvocationTargetException e) {
                throw e.getCause();
              }
            }));
  }

  private static Provider real() {
    return Providers.named("iwarp");
  }
}
