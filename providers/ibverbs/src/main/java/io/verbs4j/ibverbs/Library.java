package io.verbs4j.ibverbs;

import io.verbs4j.RdmaException;
import io.verbs4j.RdmaException.Reason;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The shared libraries. Each is loaded on first use, and stays. */
@SuppressWarnings("ImmutableEnumChecker") // The look-up is only a cache.
enum Library {
  VERBS("libibverbs", "libibverbs1 and ibverbs-providers"),
  MANAGER("librdmacm", "librdmacm1"),
  MLX5("libmlx5", "ibverbs-providers");

  private final String stem;
  private final String debianPackages;
  private @Nullable SymbolLookup symbols;

  Library(String stem, String debianPackages) {
    this.stem = stem;
    this.debianPackages = debianPackages;
  }

  /** Loads the library and finds each of its functions, or throws with the remedy. */
  @SuppressWarnings("restricted")
  synchronized void load() throws RdmaException {
    if (symbols != null) {
      return;
    }
    String file = System.getProperty("verbs4j.ibverbs." + stem, stem + ".so.1");
    SymbolLookup found;
    try {
      found = SymbolLookup.libraryLookup(file, Arena.global());
    } catch (IllegalCallerException e) {
      Module module = Library.class.getModule();
      throw new RdmaException(
          Reason.PERMISSION_DENIED,
          "native access is denied",
          "start the JVM with --enable-native-access="
              + (module.isNamed() ? module.getName() : "ALL-UNNAMED"),
          e);
    } catch (IllegalArgumentException e) {
      throw new RdmaException(
          Reason.NO_DEVICE,
          "cannot load " + file,
          "install rdma-core (%s on Debian, %s on Red Hat)".formatted(debianPackages, stem),
          e);
    }
    for (Call call : Call.values()) {
      if (call.library() == this && found.find(call.symbol()).isEmpty()) {
        throw new RdmaException(
            Reason.UNSUPPORTED,
            file + " lacks " + call.symbol(),
            "install rdma-core 32 or newer",
            null);
      }
    }
    symbols = found;
  }

  synchronized MemorySegment find(String symbol) {
    return Objects.requireNonNull(symbols, stem).findOrThrow(symbol);
  }
}
