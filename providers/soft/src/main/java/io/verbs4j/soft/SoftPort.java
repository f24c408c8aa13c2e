package io.verbs4j.soft;

import io.verbs4j.Gid;
import io.verbs4j.PortInfo;
import java.util.ArrayList;
import java.util.List;

/**
 * The one port of a software device, which is always up.
 *
 * @param best the index of the GID for general use
 */
public record SoftPort(List<Gid> table, int best, int roceVersion, int mtu) implements PortInfo {
  static final int DEFAULT_PARTITION = 0xFFFF;

  private record Entry(int index, Gid gid, int roceVersion) implements GidEntry {}

  /** A port that has one GID. */
  public SoftPort(Gid gid, int roceVersion, int mtu) {
    this(List.of(gid), 0, roceVersion, mtu);
  }

  @Override
  public int number() {
    return 1;
  }

  @Override
  public boolean isActive() {
    return true;
  }

  @Override
  public int lid() {
    return 0;
  }

  @Override
  public boolean needsGlobalRoute() {
    return true;
  }

  @Override
  public List<Integer> partitionKeys() {
    return List.of(DEFAULT_PARTITION);
  }

  @Override
  public List<GidEntry> gids() {
    List<GidEntry> bestFirst = new ArrayList<>();
    for (int index = 0; index < table.size(); index++) {
      bestFirst.add(index == best ? 0 : index, new Entry(index, table.get(index), roceVersion));
    }
    return List.copyOf(bestFirst);
  }
}
