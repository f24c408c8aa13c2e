package io.verbs4j.iwarp.io;

import io.verbs4j.DeviceInfo;
import io.verbs4j.DeviceOptions;
import io.verbs4j.Feature;
import io.verbs4j.Limit;
import io.verbs4j.RdmaException;
import io.verbs4j.Transport;
import io.verbs4j.iwarp.engine.Counter;
import io.verbs4j.iwarp.engine.Negotiation;
import io.verbs4j.iwarp.engine.Preferences;
import io.verbs4j.iwarp.wire.Startup;
import io.verbs4j.soft.Counters;
import io.verbs4j.soft.Routing;
import io.verbs4j.soft.SoftInfo;
import io.verbs4j.spi.DeviceContext;
import io.verbs4j.spi.DeviceDriver;
import io.verbs4j.spi.Provider;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;

/** The provider {@code iwarp}. Its one device reaches whatever TCP does. */
public final class IwarpProvider implements Provider {
  static final String NAME = "iwarp";

  private static final int RANK = 30;

  /** For {@link java.util.ServiceLoader}. */
  public IwarpProvider() {}

  @Override
  public String name() {
    return NAME;
  }

  @Override
  public int rank() {
    return RANK;
  }

  @Override
  public List<DeviceInfo> devices(Consumer<String> skipped) {
    return List.of(
        SoftInfo.of(
            NAME,
            Transport.IWARP,
            Set.of(
                Feature.WRITE_WITH_IMMEDIATE,
                Feature.ATOMICS,
                Feature.GLOBAL_ATOMICS,
                Feature.KEEPALIVE),
            Map.of(
                Limit.INITIATOR_DEPTH, (long) Negotiation.DEPTH,
                Limit.RESPONDER_RESOURCES, (long) Negotiation.DEPTH,
                Limit.CONNECT_DATA_BYTES, (long) Startup.DATA_BYTES,
                Limit.ACCEPT_DATA_BYTES, (long) Startup.DATA_BYTES,
                Limit.REJECT_DATA_BYTES, (long) Startup.DATA_BYTES)));
  }

  @Override
  public void checkReaches(
      DeviceInfo device,
      InetSocketAddress destination,
      DeviceOptions options,
      boolean onlyCandidate)
      throws RdmaException {
    if (!onlyCandidate) {
      Routing.sourceFor(destination.getAddress());
    }
  }

  @Override
  public DeviceDriver open(DeviceInfo device, DeviceOptions options, DeviceContext context)
      throws RdmaException {
    Preferences preferences = Preferences.of(options);
    try {
      return new IwarpDevice(context, options, preferences, new SelectorWaiter(true));
    } catch (IOException e) {
      throw SocketFailures.noSocket(e);
    }
  }

  @Override
  public Set<String> counterNames() {
    return new Counters<>(Counter.class).snapshot().keySet();
  }
}
