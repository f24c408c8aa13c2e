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

  /** Less than a few connections need. Older systems and containers allow 64 KiB. */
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
        noteIfUnusable(e);
        passOver(next.info, e);
      }
    }
    return null;
  }

  public Device openFirst() throws RdmaException {
    Device device = openNext();
    if (device == null) {
      throw failure(RdmaException.Reason.NO_DEVICE);
    }
    return device;
  }

  /** Tries each device in turn, with its share of the time, until one finds a listener. */
  public Connection connect(Duration timeout, Rdma.Setup setup)
      throws RdmaException, InterruptedException {
    long deadline = Deadline.after(timeout);
    RdmaException nicFailure = null;
    for (Device device = openNext(); device != null; device = openNext()) {
      try {
        return setup.connect(device, Durations.share(Deadline.left(deadline), remaining() + 1L));
      } catch (RdmaException e) {
        switch (e.reason()) {
          case NO_LISTENER, TIMED_OUT, UNREACHABLE, UNSUPPORTED -> passOver(device.info(), e);
          default -> {
            if (!noteIfUnusable(e)) {
              throw e;
            }
            passOver(device.info(), e);
            nicFailure = e;
          }
        }
      }
    }
    // That a later provider finds no listener says less than what stopped the NIC.
    if (nicFailure != null
        && lastFailure != null
        && lastFailure.reason() == RdmaException.Reason.NO_LISTENER) {
      lastFailure = nicFailure;
    }
    throw failure();
  }

  /** Whether this is the failure of a NIC that nobody asked for, which is then logged. */
  private boolean noteIfUnusable(RdmaException failure) {
    Candidate failed = Objects.requireNonNull(current);
    boolean unusable =
        switch (failure.reason()) {
          case OUT_OF_RESOURCES, DEVICE_ERROR, NO_DEVICE -> isOptionalNic(failed.provider);
          default -> false;
        };
    // A rejection that is the cause, or has left its status, comes from the peer's NIC.
    boolean own = failure.status() == 0 && !(failure.getCause() instanceof RdmaException);
    if (unusable && own) {
      UnusableNics.report(failed.info.name() + ": " + failure.getMessage());
    }
    return unusable;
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

  /** The error when nothing worked, with the reason of the last device that was tried. */
  private RdmaException failure() {
    return failure(lastFailure == null ? RdmaException.Reason.NO_DEVICE : lastFailure.reason());
  }

  private RdmaException failure(RdmaException.Reason reason) {
    String wanted = destination == null ? "fits" : "reaches " + HostPort.text(destination);
    String why = passedOver.isEmpty() ? "no provider is installed" : String.join("; ", passedOver);
    RdmaException failure =
        new RdmaException(reason, "no device " + wanted + " (" + why + ")", null, lastFailure);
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
      Survey found = Survey.of(provider);
      if (isOptionalNic(provider)) {
        found.skipped().forEach(UnusableNics::report);
      }
      found.problems().forEach(problem -> passedOver.add(provider.name() + ": " + problem));
      for (DeviceInfo info : found.devices()) {
        String misfit = misfit(info);
        if (misfit == null && isOptionalNic(provider)) {
          misfit = shortage(info);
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
    if (allowed >= LEAST_LOCKED_BYTES) {
      return null;
    }
    String why = "it may lock only " + allowed + " bytes of memory; raise that with ulimit -l";
    UnusableNics.report(nic.name() + ": " + why);
    return why;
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
