package io.verbs4j.devices;

import io.verbs4j.Connection;
import io.verbs4j.Device;
import io.verbs4j.DeviceInfo;
import io.verbs4j.DeviceOptions;
import io.verbs4j.Feature;
import io.verbs4j.Limit;
import io.verbs4j.Rdma;
import io.verbs4j.RdmaException;
import io.verbs4j.spi.Provider;
import io.verbs4j.support.Durations;
import io.verbs4j.support.HostPort;
import io.verbs4j.support.ProviderCounts;
import io.verbs4j.waiting.Deadline;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Goes through the devices that some options allow, noting why each is passed over. */
public final class DeviceSearch {
  /** Opens a handle, which remembers what was passed over before it. */
  public interface Opener {
    Device open(Provider provider, DeviceInfo info, DeviceOptions options, List<String> passedOver)
        throws RdmaException;
  }

  private record Candidate(Provider provider, DeviceInfo info) {}

  /**
   * A NIC that may lock less than this cannot hold even a few connections. Older systems and
   * containers allow 64 KiB.
   */
  private static final long LEAST_LOCKED_BYTES = 1 << 20;

  private final DeviceOptions options;
  private final Opener opener;
  private final @Nullable InetSocketAddress destination;
  private final List<Provider> providers;
  private final ArrayDeque<Candidate> candidates = new ArrayDeque<>();
  private final List<String> passedOver = new ArrayList<>();
  private @Nullable RdmaException lastFailure;
  private final boolean automatic;
  private boolean loopback;
  private @Nullable Candidate current;
  private int tried;
  private @Nullable String failedProvider;

  /** With a destination, only devices that reach it are offered. */
  public DeviceSearch(
      List<Provider> selected,
      DeviceOptions options,
      @Nullable InetSocketAddress destination,
      Opener opener) {
    this.opener = opener;
    this.options = options;
    this.destination = destination;
    providers = new ArrayList<>(selected);
    loopback = destination != null && destination.getAddress().isLoopbackAddress();
    automatic =
        options.device() == null
            && !options.hardwareOnly()
            && !selected.stream().allMatch(Provider::drivesNics);
  }

  /** Offers only the devices to listen on at an address. */
  public DeviceSearch forListener(InetSocketAddress address) {
    loopback = address.getAddress().isLoopbackAddress();
    return this;
  }

  /** Opens the next device that fits, or returns null. Later providers are not loaded early. */
  public @Nullable Device openNext() {
    for (Candidate next = nextCandidate(); next != null; next = nextCandidate()) {
      current = next;
      try {
        boolean alone = tried++ == 0 && remaining() == 0;
        if (destination != null) {
          next.provider.checkReaches(next.info, destination, options, alone);
        }
        return opener.open(next.provider, next.info, options, passedOver);
      } catch (RdmaException e) {
        if (isOfUnusableNic(e)) {
          reportUnusable(next.info, e);
        }
        // A device that has no way to the address was never a choice.
        if (e.reason() != RdmaException.Reason.UNREACHABLE) {
          noteFailed(next.provider);
        }
        passOver(next.info, e);
      }
    }
    return null;
  }

  public Device openFirst() throws RdmaException {
    Device device = openNext();
    if (device == null) {
      throw noDevice();
    }
    countIfFallback(device);
    return device;
  }

  /** Tries each device in turn, with its share of the time, until one finds a listener. */
  public Connection connect(Duration timeout, Rdma.Setup setup)
      throws RdmaException, InterruptedException {
    long deadline = Deadline.after(timeout);
    RdmaException nicFailure = null;
    RdmaException lastAttempt = null;
    for (Device device = openNext(); device != null; device = openNext()) {
      try {
        Connection connection =
            setup.connect(device, Durations.share(Deadline.left(deadline), remaining() + 1L));
        countIfFallback(device);
        return connection;
      } catch (RdmaException e) {
        if (isOfUnusableNic(e)) {
          reportUnusable(device.info(), e);
          nicFailure = e;
        } else if (!allowsAnotherDevice(e)) {
          throw e;
        }
        noteFailed(Objects.requireNonNull(current).provider);
        passOver(device.info(), e);
        lastAttempt = e;
      }
    }
    // That a later provider finds no listener says less than what stopped the NIC.
    RdmaException cause = lastAttempt != null ? lastAttempt : lastFailure;
    if (nicFailure != null && cause != null && cause.reason() == RdmaException.Reason.NO_LISTENER) {
      cause = nicFailure;
    }
    if (cause == null) {
      throw noDevice();
    }
    String prefix =
        PassedOver.prefix("cannot connect to", Objects.requireNonNull(destination), cause);
    throw PassedOver.because(prefix, cause, passedOver);
  }

  private static boolean allowsAnotherDevice(RdmaException failure) {
    return switch (failure.reason()) {
      case NO_LISTENER, TIMED_OUT, UNREACHABLE, UNSUPPORTED -> true;
      default -> false;
    };
  }

  /** Whether this is the failure of a NIC that nobody asked for. */
  private boolean isOfUnusableNic(RdmaException failure) {
    return switch (failure.reason()) {
      case OUT_OF_RESOURCES, DEVICE_ERROR, NO_DEVICE ->
          isOptionalNic(Objects.requireNonNull(current).provider);
      default -> false;
    };
  }

  private static void reportUnusable(DeviceInfo nic, RdmaException failure) {
    // A rejection that is the cause, or has left its status, comes from the peer's NIC.
    if (failure.status() == 0 && !(failure.getCause() instanceof RdmaException)) {
      UnusableNics.report(nic, String.valueOf(failure.getMessage()));
    }
  }

  private void noteFailed(Provider provider) {
    if (failedProvider == null) {
      failedProvider = provider.name();
    }
  }

  private void countIfFallback(Device chosen) {
    if (failedProvider != null && !failedProvider.equals(chosen.info().provider())) {
      ProviderCounts.of(chosen.info().provider()).countFallback();
    }
  }

  private boolean isOptionalNic(Provider provider) {
    return automatic && provider.drivesNics();
  }

  /** At most how many providers and devices are still to come. */
  private int remaining() {
    return candidates.size() + providers.size();
  }

  public List<String> passedOver() {
    return passedOver;
  }

  private void passOver(DeviceInfo device, RdmaException why) {
    passedOver.add(device.name() + ": " + why.getMessage());
    lastFailure = why;
  }

  private RdmaException noDevice() {
    String wanted = destination == null ? "fits" : "reaches " + HostPort.text(destination);
    RdmaException failure =
        new RdmaException(
            RdmaException.Reason.NO_DEVICE,
            "no device " + wanted + PassedOver.listed(passedOver),
            null,
            lastFailure);
    return lastFailure == null
        ? failure
        : failure.initStatus(lastFailure.status()).initErrno(lastFailure.errno());
  }

  private @Nullable Candidate nextCandidate() {
    while (candidates.isEmpty() && !providers.isEmpty()) {
      Provider provider = providers.removeFirst();
      if (loopback && isOptionalNic(provider)) {
        passedOver.add(provider.name() + ": it serves loopback only when it is chosen");
        continue;
      }
      DeviceSurvey found = DeviceSurvey.of(provider);
      if (isOptionalNic(provider) && !found.skipped().isEmpty()) {
        found.skipped().forEach(UnusableNics::reportSkipped);
        noteFailed(provider);
      }
      found.problems().forEach(problem -> passedOver.add(provider.name() + ": " + problem));
      for (DeviceInfo info : found.devices()) {
        String misfit = misfit(info);
        if (misfit == null && isOptionalNic(provider)) {
          misfit = shortage(info);
          if (misfit != null) {
            UnusableNics.report(info, misfit);
            noteFailed(provider);
          }
        }
        if (misfit == null) {
          candidates.add(new Candidate(provider, info));
        } else {
          passedOver.add(info.name() + ": " + misfit);
        }
      }
    }
    return candidates.poll();
  }

  private static @Nullable String shortage(DeviceInfo nic) {
    long allowed = nic.limit(Limit.LOCKED_BYTES);
    return allowed >= LEAST_LOCKED_BYTES
        ? null
        : "it may lock only " + allowed + " bytes of memory; raise that with ulimit -l";
  }

  private @Nullable String misfit(DeviceInfo info) {
    String name = options.device();
    if (name != null && !name.equals(info.name()) && !name.equals(info.id())) {
      return "it is not " + name;
    }
    if (options.hardwareOnly() && !info.isHardware()) {
      return "it is not hardware";
    }
    Set<Feature> lacking = EnumSet.noneOf(Feature.class);
    lacking.addAll(options.features());
    if (options.portSpace().isDatagram()) {
      lacking.add(Feature.UNRELIABLE_DATAGRAM);
    }
    lacking.removeAll(info.features());
    return lacking.isEmpty() ? null : "it lacks " + lacking;
  }
}
