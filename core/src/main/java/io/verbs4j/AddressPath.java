package io.verbs4j;

import io.verbs4j.values.Checks;
import io.verbs4j.values.GlobalHeader;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * How to reach a port: {@code ibv_ah_attr}. Immutable; each {@code with} method gives a copy.
 *
 * <p>A path has a global route when it has a destination GID, which RoCE and shared memory need.
 */
public final class AddressPath {
  /** As a GID index: the device takes its best GID for the destination. */
  public static final int BEST_GID = -1;

  private final @Nullable Gid gid;
  private int lid;
  private int port = 1;
  private int gidIndex = BEST_GID;
  private int hopLimit = 64;
  private int trafficClass;
  private int flowLabel;
  private int serviceLevel;
  private int pathBits;
  private int staticRate;

  private AddressPath(@Nullable Gid gid) {
    this.gid = gid;
  }

  /** A global route to this GID, from port 1. */
  public static AddressPath to(Gid destination) {
    return new AddressPath(Objects.requireNonNull(destination));
  }

  /** A route within an InfiniBand subnet, from port 1. */
  public static AddressPath toLid(int lid) {
    return new AddressPath(null).withLid(lid);
  }

  /**
   * The way back to the sender of a datagram that arrived on a port, from the {@linkplain
   * AddressHandle#HEADER_BYTES header} at the start of a big-endian buffer.
   */
  public static AddressPath replyTo(ByteBuffer header, PortInfo port) {
    return GlobalHeader.globalPath(header, port).withPort(port.number());
  }

  /** The destination GID, if the route is global. */
  public @Nullable Gid gid() {
    return gid;
  }

  /** The destination LID. */
  public int lid() {
    return lid;
  }

  /** The local port, from 1. */
  public int port() {
    return port;
  }

  /** The index of the source GID, or {@link #BEST_GID}. */
  public int gidIndex() {
    return gidIndex;
  }

  /** The hop limit; 64 unless set. */
  public int hopLimit() {
    return hopLimit;
  }

  /** The traffic class, which is IP's type of service. */
  public int trafficClass() {
    return trafficClass;
  }

  /** The flow label. */
  public int flowLabel() {
    return flowLabel;
  }

  /** The service level. */
  public int serviceLevel() {
    return serviceLevel;
  }

  /** The source path bits. */
  public int pathBits() {
    return pathBits;
  }

  /** The {@code ibv_rate} code; 0 is the port's full rate. */
  public int staticRate() {
    return staticRate;
  }

  /**
   * Returns a copy with this {@link #lid}.
   *
   * @throws IllegalArgumentException if it is not from 0 to 65535
   */
  public AddressPath withLid(int value) {
    return copy(path -> path.lid = Checks.inRange("LID", value, 0, 0xFFFF));
  }

  /**
   * Returns a copy with this {@link #port}.
   *
   * @throws IllegalArgumentException if it is not from 1 to 255
   */
  public AddressPath withPort(int value) {
    return copy(path -> path.port = Checks.inRange("port", value, 1, 255));
  }

  /**
   * Returns a copy with this {@link #gidIndex}.
   *
   * @throws IllegalArgumentException if it is not from 0 to 255, nor -1
   */
  public AddressPath withGidIndex(int value) {
    return copy(path -> path.gidIndex = Checks.inRange("GID index", value, BEST_GID, 255));
  }

  /**
   * Returns a copy with this {@link #hopLimit}.
   *
   * @throws IllegalArgumentException if it is not from 0 to 255
   */
  public AddressPath withHopLimit(int value) {
    return copy(path -> path.hopLimit = Checks.inRange("hop limit", value, 0, 255));
  }

  /**
   * Returns a copy with this {@link #trafficClass}.
   *
   * @throws IllegalArgumentException if it is not from 0 to 255
   */
  public AddressPath withTrafficClass(int value) {
    return copy(path -> path.trafficClass = Checks.inRange("traffic class", value, 0, 255));
  }

  /**
   * Returns a copy with this {@link #flowLabel}.
   *
   * @throws IllegalArgumentException if it is not from 0 to 2^20 - 1
   */
  public AddressPath withFlowLabel(int value) {
    return copy(path -> path.flowLabel = Checks.inRange("flow label", value, 0, 0xF_FFFF));
  }

  /**
   * Returns a copy with this {@link #serviceLevel}.
   *
   * @throws IllegalArgumentException if it is not from 0 to 15
   */
  public AddressPath withServiceLevel(int value) {
    return copy(path -> path.serviceLevel = Checks.inRange("service level", value, 0, 15));
  }

  /**
   * Returns a copy with this {@link #pathBits}.
   *
   * @throws IllegalArgumentException if it is not from 0 to 127
   */
  public AddressPath withPathBits(int value) {
    return copy(path -> path.pathBits = Checks.inRange("path bits", value, 0, 127));
  }

  /**
   * Returns a copy with this {@link #staticRate}.
   *
   * @throws IllegalArgumentException if it is not from 0 to 255
   */
  public AddressPath withStaticRate(int value) {
    return copy(path -> path.staticRate = Checks.inRange("static rate", value, 0, 255));
  }

  private AddressPath copy(Consumer<AddressPath> change) {
    AddressPath copy = new AddressPath(gid);
    copy.lid = lid;
    copy.port = port;
    copy.gidIndex = gidIndex;
    copy.hopLimit = hopLimit;
    copy.trafficClass = trafficClass;
    copy.flowLabel = flowLabel;
    copy.serviceLevel = serviceLevel;
    copy.pathBits = pathBits;
    copy.staticRate = staticRate;
    change.accept(copy);
    return copy;
  }

  private List<Integer> numbers() {
    return List.of(
        lid, port, gidIndex, hopLimit, trafficClass, flowLabel, serviceLevel, pathBits, staticRate);
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof AddressPath path
        && Objects.equals(gid, path.gid)
        && numbers().equals(path.numbers());
  }

  @Override
  public int hashCode() {
    return Objects.hash(gid, numbers());
  }

  @Override
  public String toString() {
    return "path to " + (gid != null ? gid : "LID " + lid) + " from port " + port;
  }
}
