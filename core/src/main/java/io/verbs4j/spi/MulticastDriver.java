package io.verbs4j.spi;

import io.verbs4j.RdmaException;
import java.net.InetAddress;
import java.time.Duration;

/** A {@link ConnectingDriver} that can join multicast groups, once it has resolved an address. */
public interface MulticastDriver {
  /** Ends in {@link ConnectionSink#joined} or {@link ConnectionSink#joinFailed}. */
  void join(InetAddress group, boolean sendOnly, Duration timeout) throws RdmaException;

  /** Leaves a group. */
  void leave(InetAddress group) throws RdmaException;
}
