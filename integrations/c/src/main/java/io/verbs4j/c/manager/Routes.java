package io.verbs4j.c.manager;

import io.verbs4j.Route;
import io.verbs4j.ibverbs.abi.ManagerLayout.CmId;
import io.verbs4j.ibverbs.abi.ManagerLayout.PathRecord;
import io.verbs4j.ibverbs.abi.Paths;
import io.verbs4j.ibverbs.abi.SocketAddresses;

/** Writes an id's {@code rdma_route}. Its one path record lies just behind the id. */
final class Routes {
  private static final int HOP_LIMIT = 64;

  private Routes() {}

  static void show(Id id, Route route) {
    long address = id.address;
    SocketAddresses.write(CmId.SOURCE.address(address), route.source());
    SocketAddresses.write(CmId.DESTINATION.address(address), route.destination());
    CmId.SOURCE_GID.setBytes(address, route.sourceGid().toBytes());
    CmId.DESTINATION_GID.setBytes(address, route.destinationGid().toBytes());
    CmId.PARTITION_KEY.set(address, Short.reverseBytes((short) route.partitionKey()));
    if (!id.adapter().isIwarp()) {
      long path = address + CmId.STRUCT.size();
      PathRecord.SOURCE_GID.setBytes(path, route.sourceGid().toBytes());
      PathRecord.DESTINATION_GID.setBytes(path, route.destinationGid().toBytes());
      PathRecord.PARTITION_KEY.set(path, CmId.PARTITION_KEY.get(address));
      PathRecord.MTU.set(path, Paths.mtuCode(route.mtu()));
      PathRecord.HOP_LIMIT.set(path, HOP_LIMIT);
      PathRecord.REVERSIBLE.set(path, 1);
      CmId.PATHS.set(address, path);
      CmId.PATH_COUNT.set(address, 1);
    }
  }
}
