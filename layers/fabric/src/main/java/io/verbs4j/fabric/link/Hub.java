package io.verbs4j.fabric.link;

import io.verbs4j.CompletionHandler;
import io.verbs4j.ConnectionEvent;
import io.verbs4j.ConnectionRequest;
import io.verbs4j.Device;
import io.verbs4j.DeviceInfo;
import io.verbs4j.DeviceOptions;
import io.verbs4j.EventChannel;
import io.verbs4j.Listener;
import io.verbs4j.Rdma;
import io.verbs4j.RdmaException;
import io.verbs4j.WaitSet;
import io.verbs4j.channel.SharedSecret;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A listener, its devices and all the links of a rank or an aggregator. Everything here, and all
 * that it calls, runs under {@link Driver#lock}.
 */
public final class Hub {
  /** The user of the links. */
  public interface Owner {
    /** Takes a link whose dialler has proved the secret. The owner must close or abort it. */
    void admit(Link link, Hello hello);

    /** Does what the links allow, and tells whether anything moved. */
    boolean progress();

    /** Looks at its deadlines; called several times a second. */
    void tick(long now);

    /** The devices have failed, and nothing will be driven again. */
    void crashed(RuntimeException cause);
  }

  private static final int MOST_STRANGERS = 1024;
  private static final int POLL_LIMIT = 32;
  private static final CompletionHandler DISPATCH =
      done -> ((Circuit) Objects.requireNonNull(done.queuePair().attachment())).onCompletion(done);

  final EventChannel events = Rdma.newEventChannel();
  final WaitSet waitSet = Rdma.newWaitSet(Duration.ZERO);
  final Owner owner;

  /** How long a link's last frame may take to arrive. */
  Duration linger;

  final Duration patience;
  private final @Nullable SharedSecret secret;
  private final Listener listener;
  private final List<Device> devices;
  private final List<Circuit> circuits = new ArrayList<>();
  private final List<Circuit> strangers = new ArrayList<>();
  private Port[] ports = {};
  private int endings;

  /** Listens. Nothing happens until a {@link Driver} runs it. */
  public Hub(
      InetSocketAddress address, DeviceOptions options, @Nullable SharedSecret secret, Owner owner)
      throws RdmaException {
    this.secret = secret;
    this.owner = owner;
    patience = options.patience();
    linger = patience;
    listener = Rdma.listener(address).devices(options).events(events).listen();
    devices = listener.devices();
    waitSet.add(events);
  }

  /** Waits no longer than this for a link's last frame, even if the patience is longer. */
  public void limitLinger(Duration most) {
    linger = most.compareTo(patience) < 0 ? most : patience;
  }

  /** Where it listens. */
  public InetSocketAddress address() {
    return listener.address();
  }

  /** Its devices, in the order that it dials on them. */
  public List<DeviceInfo> devices() {
    return devices.stream().map(Device::info).toList();
  }

  /** Starts to connect. The link opens or fails within the timeout; the caller must close it. */
  public Link dial(
      InetSocketAddress address, String name, int jobRank, Hello hello, Duration timeout) {
    Greeting greeting = new Greeting(secret, true);
    Circuit circuit =
        new Circuit(
            this, greeting, timeout, wire -> Link.dialling(wire, greeting, name, jobRank, hello));
    circuits.add(circuit);
    circuit.dial(address, devices);
    return circuit.link;
  }

  /** A number that changes when any link fails or is left, so that owners need not look at each. */
  public int endings() {
    return endings;
  }

  void linkEnded() {
    endings++;
  }

  Port portOn(Device device) throws RdmaException {
    for (Port port : ports) {
      if (port.hasRoomOn(device)) {
        return port;
      }
    }
    Port port = new Port(device);
    ports = Arrays.copyOf(ports, ports.length + 1);
    ports[ports.length - 1] = port;
    waitSet.add(port.queue);
    return port;
  }

  boolean pollCompletions() {
    int completions = 0;
    for (Port port : ports) {
      completions += port.queue.poll(DISPATCH, POLL_LIMIT);
    }
    return completions > 0;
  }

  void onEvent(ConnectionEvent event) {
    ConnectionRequest request = event.request();
    if (request != null) {
      try {
        answer(request);
      } catch (Error e) {
        request.close();
        throw e;
      }
    } else if (event.connection().attachment() instanceof Circuit circuit) {
      circuit.onEvent(event);
    }
  }

  void tick(long now) {
    owner.tick(now);
    for (int i = circuits.size() - 1; i >= 0; i--) {
      if (circuits.get(i).tick(now)) {
        circuits.remove(i);
      }
    }
  }

  /** Says goodbye on the links that are still open, and takes no more. */
  void beginClose() {
    circuits.forEach(circuit -> circuit.link.close());
    listener.close();
  }

  boolean hasSaidAll() {
    return circuits.stream().noneMatch(Circuit::isLingering);
  }

  void close() {
    waitSet.close();
    devices.forEach(Device::close);
    events.close();
  }

  private void answer(ConnectionRequest request) {
    Greeting greeting = new Greeting(secret, false);
    strangers.removeIf(circuit -> !circuit.link.isOpening());
    if (greeting.take(request.privateData()) != null || !listener.isOpen()) {
      try (request) {
        request.reject(greeting.offer());
      } catch (RdmaException expected) {
        // The caller has gone already.
      }
      return;
    }
    if (strangers.size() >= MOST_STRANGERS) {
      strangers.removeFirst().link.lost("did not say hello", null);
    }
    Circuit circuit =
        new Circuit(this, greeting, patience, wire -> Link.accepting(wire, greeting, owner::admit));
    circuits.add(circuit);
    strangers.add(circuit);
    circuit.accept(request);
  }
}
