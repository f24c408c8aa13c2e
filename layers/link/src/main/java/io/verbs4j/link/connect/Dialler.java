package io.verbs4j.link.connect;

import io.verbs4j.Connection;
import io.verbs4j.Device;
import io.verbs4j.DeviceOptions;
import io.verbs4j.Rdma;
import io.verbs4j.RdmaException;
import io.verbs4j.SharedDevices;
import io.verbs4j.link.Link;
import io.verbs4j.link.work.Deadlines;
import io.verbs4j.support.Rejections;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Connects a link, on the first device that finds the listener. It blocks; {@link Dial} does not.
 */
public final class Dialler {
  /** Linux's siw overlooks a message that comes just as it accepts, until another follows. */
  public static final long NUDGE_NANOS = 500_000_000;

  /** The most messages that follow a first one which got no answer. */
  public static final int MOST_NUDGES = 8;

  /** The handles that links with equal device options share, until the last of those has closed. */
  private static final class Lease {
    final SharedDevices devices;
    int users;

    Lease(DeviceOptions options) {
      devices = Rdma.share(options);
    }
  }

  private static final Map<DeviceOptions, Lease> LEASES = new HashMap<>();

  private final InetSocketAddress address;
  private final LinkOptions options;
  private final Admission admission;
  private @Nullable VerbsLink verbsLink;
  private byte[] request = {};

  private Dialler(InetSocketAddress address, LinkOptions options) {
    this.address = address;
    this.options = options;
    admission = new Admission(options);
  }

  /**
   * Connects on handles that the process's links share. The introduction is for the peer's layer.
   */
  public static VerbsLink connect(
      InetSocketAddress address, LinkOptions options, byte[] introduction)
      throws RdmaException, InterruptedException {
    DeviceOptions devices = options.devices();
    Runnable release = () -> release(devices);
    SharedDevices shared = acquire(devices);
    VerbsLink made = null;
    try {
      made = connect(address, options, introduction, shared);
      made.thenRun(release);
      return made;
    } finally {
      if (made == null) {
        release.run();
      }
    }
  }

  /** Connects on handles of the caller's. */
  public static VerbsLink connect(
      InetSocketAddress address, LinkOptions options, byte[] introduction, SharedDevices devices)
      throws RdmaException, InterruptedException {
    Dialler dialler = new Dialler(address, options);
    try {
      return dialler.connect(devices, introduction);
    } finally {
      dialler.discard();
    }
  }

  private VerbsLink connect(SharedDevices devices, byte[] introduction)
      throws RdmaException, InterruptedException {
    long deadline = Deadlines.deadline(options.connectTimeout());
    devices.connect(
        address,
        options.connectTimeout(),
        (device, timeout) -> {
          Connection connection = tryDevice(device, timeout);
          admission.checkAcceptance(request, connection.privateData());
          // The buffers are made inside the attempt, so that a NIC which cannot register them is
          // passed over too.
          Objects.requireNonNull(verbsLink).open(connection, introduction);
          return connection;
        });
    VerbsLink made = Objects.requireNonNull(verbsLink);
    // The listener sends nothing before it is greeted, since iWARP wants this end to speak first.
    Link link = made.link();
    link.greet();
    BooleanSupplier answered = () -> link.isGreeted() || !link.isAlive();
    for (int nudges = 0; nudges < MOST_NUDGES; nudges++) {
      long nudgeAt = System.nanoTime() + NUDGE_NANOS;
      if (deadline - nudgeAt <= 0 || made.await(answered, nudgeAt)) {
        break;
      }
      link.ping();
    }
    if (!made.await(answered, deadline) || !made.isGreeted()) {
      throw VerbsLink.handshakeTimedOut();
    }
    verbsLink = null;
    return made;
  }

  private Connection tryDevice(Device device, Duration timeout)
      throws RdmaException, InterruptedException {
    long deadline = Deadlines.deadline(timeout);
    request = admission.request();
    while (true) {
      discard();
      VerbsLink made = new VerbsLink(device, options);
      verbsLink = made;
      try {
        Connection connection =
            made.queuePair()
                .connect(address, made.connectionOptions(request), Deadlines.left(deadline));
        made.own(connection);
        return connection;
      } catch (RdmaException e) {
        if (e.reason() != RdmaException.Reason.REJECTED || Rejections.isByDevice(e.status())) {
          throw e;
        }
        request = admission.answer(request, e);
      }
    }
  }

  private void discard() {
    if (verbsLink != null) {
      verbsLink.destroy();
      verbsLink = null;
    }
  }

  private static SharedDevices acquire(DeviceOptions options) {
    synchronized (LEASES) {
      Lease lease = LEASES.computeIfAbsent(options, Lease::new);
      lease.users++;
      return lease.devices;
    }
  }

  private static void release(DeviceOptions options) {
    Lease lease;
    synchronized (LEASES) {
      lease = LEASES.get(options);
      if (lease == null || --lease.users > 0) {
        return;
      }
      LEASES.remove(options);
    }
    lease.devices.close();
  }
}
