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

/**
 * Collectives among the tasks of a barrier stage. They work with any shuffle manager. Any thread of
 * a task may call it.
 */
public final class SparkGroups {
  private SparkGroups() {}

  /**
   * Waits until every task of the stage has called this, and returns their group. A task's rank is
   * its partition. Close the group before the task ends.
   *
   * @throws IllegalArgumentException if Spark is set to encrypt its network traffic
   * @throws IOException if this task cannot listen or the group cannot form, as for {@link
   *     Group#open(Job, GroupOptions)}
   * @throws InterruptedException if the thread is interrupted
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
