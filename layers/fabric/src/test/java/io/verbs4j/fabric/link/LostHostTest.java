package io.verbs4j.fabric.link;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.verbs4j.DeviceOptions;
import io.verbs4j.fabric.Group;
import io.verbs4j.fabric.GroupOptions;
import io.verbs4j.fabric.Job;
import io.verbs4j.fabric.rendezvous.RendezvousServer;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A guest whose connection to the rendezvous ends with no farewell, after its card has gone. */
class LostHostTest {
  private static final Duration PATIENCE = Duration.ofSeconds(20);
  private static final InetSocketAddress ANY_PORT =
      new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);

  @ParameterizedTest
  @ValueSource(strings = {"shm", "iwarp", "roce"})
  void itCallsAgainIfItHadOnlyReachedTheListenerOfAnEarlierJob(String provider) throws Exception {
    GroupOptions options = options(provider);
    InetSocketAddress address;
    FutureTask<Integer> guest;
    try (Vanishing earlier = new Vanishing(options, null)) {
      address = earlier.hub.address();
      guest = startGuest(Job.of(1, 2, address), options);
      earlier.dropGuest();
    }

    try (Group group = Group.open(Job.of(0, 2, address), options)) {
      group.barrier();
    }
    assertThat(guest.get()).isOne();
  }

  @ParameterizedTest
  @ValueSource(strings = {"shm", "iwarp", "roce"})
  void itFailsAtOnceIfItsOwnHostHadAdmittedIt(String provider) throws Exception {
    GroupOptions options = options(provider).withTimeout(PATIENCE.multipliedBy(2));
    try (Vanishing own = new Vanishing(options, new RendezvousServer(3, "card"))) {
      FutureTask<Integer> guest = startGuest(Job.of(1, 3, own.hub.address()), options);
      own.dropGuest();

      assertThatThrownBy(() -> guest.get(PATIENCE.toSeconds(), TimeUnit.SECONDS))
          .cause()
          .hasMessageContainingAll("rank 0 at the rendezvous", "was lost");
    }
  }

  private static GroupOptions options(String provider) {
    return GroupOptions.DEFAULT
        .withDevices(DeviceOptions.DEFAULT.withProviders(provider))
        .withTimeout(PATIENCE);
  }

  private static FutureTask<Integer> startGuest(Job job, GroupOptions options) {
    FutureTask<Integer> guest =
        new FutureTask<>(() -> {
          try (Group group = Group.open(job, options)) {
            group.barrier();
            return group.rank();
          }
        });
    Thread.ofPlatform().daemon().start(guest);
    return guest;
  }

  /** Listens at the rendezvous, and passes its first guest on to a host if it has one. */
  private static final class Vanishing implements Hub.Owner, AutoCloseable {
    final Hub hub;
    private final RendezvousServer host;
    private LinkedPeer guest;

    Vanishing(GroupOptions options, RendezvousServer host) throws Exception {
      this.host = host;
      hub = new Hub(ANY_PORT, 0, options.devices(), null, this, "vanishing");
      hub.start();
    }

    /** Waits for the card, lets the host answer it, and then ends the link as a death would. */
    void dropGuest() throws InterruptedException {
      try (var _ = hub.hold()) {
        assertThat(hub.await(() -> guest != null && guest.hasMessage(), PATIENCE.toNanos()))
            .isTrue();
        if (host != null) {
          host.progress();
        }
        assertThat(hub.await(() -> !guest.hasUnconfirmed(), PATIENCE.toNanos())).isTrue();
        guest.free();
      }
    }

    @Override
    public void admit(LinkedPeer peer, Hello hello) {
      if (guest == null) {
        guest = peer;
        if (host != null) {
          host.admit(peer, hello);
        }
      }
    }

    @Override
    public boolean progress() {
      return false;
    }

    @Override
    public void tick(long now) {
      hub.wakeWaiters();
    }

    @Override
    public void crashed(RuntimeException cause) {}

    @Override
    public void close() {
      hub.close();
    }
  }
}
