package io.verbs4j.link.connect;

import io.verbs4j.link.work.BackgroundDriver;
import io.verbs4j.support.Workers;
import java.net.InetSocketAddress;
import java.util.HashMap;
import java.util.LinkedList;
import java.util.Map;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/** A pool of which each peer gets only a share, so that a silent one cannot hold every thread. */
final class DialThreads {
  private static final class Share {
    // Unlike an ArrayDeque, it stays sound if it cannot grow.
    @SuppressWarnings("JdkObsolete")
    final Queue<Runnable> waiting = new LinkedList<>();

    int threads;
  }

  private final Workers pool;
  private final int mostForOne;
  private final Map<InetSocketAddress, Share> shares = new HashMap<>();

  DialThreads(String name, int most, int mostForOne) {
    pool = new Workers(BackgroundDriver.LOG, name, most);
    this.mostForOne = mostForOne;
  }

  /** Runs a task, which must not throw. */
  synchronized void execute(InetSocketAddress peer, Runnable task) {
    Share share = shares.computeIfAbsent(peer, _ -> new Share());
    if (share.threads < mostForOne) {
      pool.execute(() -> serve(peer, share));
      share.threads++;
    }
    share.waiting.add(task);
  }

  private void serve(InetSocketAddress peer, Share share) {
    for (Runnable task = next(peer, share); task != null; task = next(peer, share)) {
      task.run();
    }
  }

  private synchronized @Nullable Runnable next(InetSocketAddress peer, Share share) {
    Runnable task = share.waiting.poll();
    if (task == null && --share.threads == 0) {
      shares.remove(peer);
    }
    return task;
  }
}
