package io.verbs4j.roce.io;

import io.verbs4j.Gid;
import io.verbs4j.linux.ErrnoException;
import java.util.HashMap;
import java.util.Map;

/**
 * Watches the devices on this host that a device has dealt with. A kernel disconnects for a process
 * that dies, but nothing would for a software device. Guarded by the control lock.
 */
final class LocalPeers {
  private final RoceDevice device;
  private final Map<Gid, Probe> probes = new HashMap<>();

  LocalPeers(RoceDevice device) {
    this.device = device;
  }

  /**
   * Makes sure that the manager is told when a peer device goes, if its address is a private one of
   * this host.
   */
  void watch(Gid peer) {
    if (probes.containsKey(peer) || !peer.toAddress().isLoopbackAddress()) {
      return;
    }
    try {
      Probe probe = Probe.of(device, device.nameOf(peer), _ -> {}, _ -> ended(peer));
      if (probe != null) {
        probes.put(peer, probe);
      }
    } catch (ErrnoException e) {
      Faults.LOG.log(System.Logger.Level.DEBUG, "cannot watch the peer at " + peer, e);
    }
  }

  private void ended(Gid peer) {
    probes.remove(peer);
    device.managerDriver().peerEnded(peer);
  }

  void close() {
    probes.values().forEach(Probe::close);
    probes.clear();
  }
}
