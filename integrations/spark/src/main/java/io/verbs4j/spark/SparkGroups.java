package io.verbs4j.spark;

import io.verbs4j.fabric.Group;
import io.verbs4j.fabric.GroupOptions;
import io.verbs4j.fabric.Job;
import io.verbs4j.support.HostPort;
import java.io.IOException;
import java.net.InetAddress;
import java.util.Objects;
import org.apache.spark.BarrierTaskContext;
import org.apache.spark.SparkEnv;

/** Collectives among the tasks of a barrier stage. They work with any shuffle manager. */
public final class SparkGroups {
  private SparkGroups() {}

  /**
   * Joins every task of the stage, which must all call this. A task's rank is its partition. Close
   * the group before the task ends.
   *
   * @throws IllegalArgumentException if Spark is set to encrypt its network traffic
   */
  public static Group open(BarrierTaskContext task) throws IOException, InterruptedException {
    SparkEnv env = SparkEnv.get();
    Settings.checkAllowsPlainText(env.conf());
    GroupOptions options =
        GroupOptions.DEFAULT
            .withDevices(Settings.devicesOf(env.conf()))
            .withTimeout(Settings.timeoutOf(env.conf()))
            .withSecret(Settings.secretOf(env));
    Network network = Network.of(env.conf());
    InetAddress host = Objects.requireNonNullElse(network.address(), Settings.hostOf(env));
    if (!HostPort.isOwnNameOnLoopback(host)) {
      options = options.withHost(host);
    }
    if (network.firstPort() > 0) {
      options = options.withPorts(network.firstPort(), network.lastPort());
    }
    return Group.open(Job.of(task.partitionId(), task.numPartitions(), task::allGather), options);
  }
}
