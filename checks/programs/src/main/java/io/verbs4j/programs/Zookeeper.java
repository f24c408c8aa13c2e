package io.verbs4j.programs;

import java.net.InetSocketAddress;
import java.nio.file.Path;
import org.apache.zookeeper.CreateMode;
import org.apache.zookeeper.ZooDefs;
import org.apache.zookeeper.ZooKeeper;
import org.apache.zookeeper.server.ServerCnxnFactory;
import org.apache.zookeeper.server.ZooKeeperServer;

/** One server. A message is written to a node and read back. */
final class Zookeeper implements Service {
  private static final int TICK_MILLIS = 3000;
  private static final int ANY_NUMBER = 0;
  private static final int ANY_VERSION = -1;

  @Override
  public int serve(String host, Path folder) throws Exception {
    ServerCnxnFactory connections =
        ServerCnxnFactory.createFactory(new InetSocketAddress(host, 0), ANY_NUMBER);
    connections.startup(new ZooKeeperServer(folder.toFile(), folder.toFile(), TICK_MILLIS));
    return connections.getLocalPort();
  }

  @Override
  public Client connect(String host, int port, Path folder) throws Exception {
    ZooKeeper client = new ZooKeeper(host + ":" + port, 20 * TICK_MILLIS, _ -> {});
    String node =
        client.create(
            "/node", new byte[0], ZooDefs.Ids.OPEN_ACL_UNSAFE, CreateMode.EPHEMERAL_SEQUENTIAL);
    return message -> {
      client.setData(node, message, ANY_VERSION);
      return client.getData(node, false, null);
    };
  }
}
