package io.verbs4j.conformance.harness;

import io.verbs4j.DeviceOptions;
import java.io.IOException;
import java.net.InetAddress;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;

/**
 * Where an end runs, and on which device.
 *
 * @param device empty for the provider's first
 * @param address empty for loopback
 * @param spareAddress for a second process, if two cannot share the address
 * @param host {@code here}, {@code process}, or the {@code HOST:PORT} of a listening {@link Peer}
 * @param command what to put in front of {@code java} when starting a process
 */
public record Place(
    String name,
    String provider,
    String device,
    String address,
    String spareAddress,
    String host,
    String command,
    int slowdown) {
  static final String HERE = "here";
  static final String PROCESS = "process";

  // A far JVM serves the whole run, and ends when its control stream does.
  private static final Map<List<String>, FarHost> HOSTS = new HashMap<>();

  /** An end for {@link Arrangement#of}. */
  public static Place on(
      String name, String provider, String device, String address, int slowdown) {
    return new Place(name, provider, device, address, "", PROCESS, "", slowdown);
  }

  /** Reads {@code conformance.NAME.KEY}, or else {@code conformance.KEY}. */
  static Place of(Properties properties, String name, String provider, String host) {
    return new Place(
        name,
        properties.getProperty("conformance." + name + ".provider", provider),
        setting(properties, name, "device", ""),
        setting(properties, name, "address", ""),
        setting(properties, name, "spareAddress", ""),
        host,
        setting(properties, name, "command", ""),
        Integer.parseInt(setting(properties, name, "slowdown", "1")));
  }

  private static String setting(Properties properties, String name, String key, String fallback) {
    return properties.getProperty(
        "conformance." + name + "." + key, properties.getProperty("conformance." + key, fallback));
  }

  Place forAnotherProcess() {
    return spareAddress.isEmpty()
        ? this
        : new Place(name, provider, device, spareAddress, "", host, command, slowdown);
  }

  InetAddress localAddress() {
    return address.isEmpty() ? InetAddress.getLoopbackAddress() : InetAddress.ofLiteral(address);
  }

  DeviceOptions deviceOptions() {
    DeviceOptions options = DeviceOptions.DEFAULT.withProviders(provider);
    options = device.isEmpty() ? options : options.withDevice(device);
    return address.isEmpty() ? options : options.withSource(localAddress());
  }

  boolean canStartProcesses() {
    return host.equals(HERE) || host.equals(PROCESS) || !command.isBlank();
  }

  FarHost startProcess(String innerCommand, List<String> jvmOptions) throws IOException {
    String words = (command + " " + innerCommand).trim();
    return FarHost.start(words.isEmpty() ? List.of() : List.of(words.split("\\s+")), jvmOptions);
  }

  Host reach() throws IOException {
    if (host.equals(HERE)) {
      return Host.HERE;
    }
    synchronized (HOSTS) {
      List<String> key = host.equals(PROCESS) ? List.of(name, command) : List.of(host);
      FarHost far = HOSTS.get(key);
      if (far == null || far.isLost()) {
        far =
            host.equals(PROCESS)
                ? startProcess("", List.of())
                : FarHost.connect(host, Peer.secret());
        HOSTS.put(key, far);
      }
      return far;
    }
  }

  @Override
  public String toString() {
    return (device.isEmpty() ? provider : device) + " " + host;
  }
}
