package io.verbs4j.soak;

import io.verbs4j.soak.layers.Carrier;
import java.io.IOException;
import java.net.InetAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;

/**
 * Sends numbered messages through plain verbs and every layer at once, and strikes them all with
 * one fault a round. Each message arrives once and in order, or its sender is told.
 */
final class Delivery {
  private static final Duration PATIENCE = Duration.ofSeconds(3);

  private enum Fault {
    FULL_HEAP(false, false),
    PAUSE(true, false),
    LONG_PAUSE(false, false),
    INTERRUPT(false, false),
    INTERRUPTED_CLOSE(true, false),
    PARTITION(true, true),
    LONG_PARTITION(false, true),
    SLOW_LINK(true, true);

    final boolean harmless;
    final boolean needsNetwork;

    Fault(boolean harmless, boolean needsNetwork) {
      this.harmless = harmless;
      this.needsNetwork = needsNetwork;
    }
  }

  /** How many messages a delivery worker's session has sent or received, and how it has ended. */
  record Outcome(long messages, boolean failed, String text) {
    static Outcome parse(String report) {
      String[] words = report.split(" ", 3);
      return new Outcome(Long.parseLong(words[0]), words[1].equals(DeliveryWorker.TOLD), report);
    }
  }

  private final Trial trial;
  private final Tally seen = new Tally();
  private final Duration patience = Watchdog.scaled(PATIENCE);
  private final boolean networked;
  private final WorkerProcess receiver;
  private final WorkerProcess sender;
  private final Map<String, Outcome> sent = new HashMap<>();
  private final Map<String, Outcome> received = new HashMap<>();
  private boolean stopped;

  private Delivery(Trial trial) throws IOException, InterruptedException {
    this.trial = trial;
    networked = Network.applies(trial);
    receiver = start("receiver");
    sender = start("sender");
  }

  static Tally run(Trial trial, int rounds) throws IOException, InterruptedException {
    return new Delivery(trial).run(rounds);
  }

  /**
   * Checks one session. The receiver has checked the order and contents.
   *
   * @param excused whether the receiver's own program may have dropped what had arrived
   */
  static void judge(
      String carrier, Outcome sent, Outcome received, boolean harmless, boolean excused) {
    String both = carrier + ": sent " + sent.text + "; received " + received.text;
    Verdict.require(!harmless || !sent.failed, "a fault within the patience failed a sender", both);
    Verdict.require(
        sent.failed || received.messages == sent.messages || (excused && received.failed),
        "messages were lost, and the sender was not told",
        both);
  }

  private Tally run(int rounds) throws IOException, InterruptedException {
    if (networked) {
      Network.join(receiver, sender);
    }
    InetAddress there = networked ? Network.SERVER : trial.address();
    InetAddress here = networked ? Network.CLIENT : trial.address();
    receiver.tell("listen " + there.getHostAddress());
    for (String carrier : Carrier.NAMES) {
      String port = receiver.awaitReport("port-" + carrier, Watchdog.scaled(Watchdog.PATIENCE));
      sender.tell(
          String.join(" ", "aim", carrier, here.getHostAddress(), there.getHostAddress(), port));
    }
    // A round with no fault loads the classes, which a short patience would not wait for.
    begin();
    end(true, false);

    List<Fault> faults =
        List.of(Fault.values()).stream().filter(fault -> networked || !fault.needsNetwork).toList();
    int firstVictim = trial.random().nextInt(2);
    for (int round = 0; round < rounds; round++) {
      Verdict.reached(round);
      Fault fault = faults.get(round % faults.size());
      boolean atReceiver = (round / faults.size() + round % faults.size() + firstVictim) % 2 == 0;
      begin();
      strike(fault, atReceiver);
      end(fault.harmless, fault == Fault.FULL_HEAP && atReceiver);
      seen.count(fault.name().toLowerCase(Locale.ROOT).replace('_', ' '));
    }
    begin();
    end(true, false);
    sender.finish();
    receiver.finish();
    return seen;
  }

  private void strike(Fault fault, boolean atReceiver) throws IOException, InterruptedException {
    WorkerProcess victim = atReceiver ? receiver : sender;
    boolean closesMeanwhile = trial.random().nextBoolean();
    Thread.sleep(trial.random().nextInt(200));
    switch (fault) {
      case PAUSE -> victim.pause(() -> pass(patience.dividedBy(2), closesMeanwhile));
      // After a partition TCP waits up to as long again before it resends.
      case PARTITION ->
          Network.partition(victim, seen, () -> pass(patience.dividedBy(4), closesMeanwhile));
      case LONG_PAUSE ->
          victim.pause(() -> {
            pass(patience.dividedBy(100), closesMeanwhile);
            awaitGivingUp(atReceiver ? sender : receiver);
          });
      case LONG_PARTITION ->
          Network.partition(
              victim,
              seen,
              () -> {
                pass(patience.dividedBy(100), closesMeanwhile);
                awaitGivingUp(sender);
                awaitGivingUp(receiver);
              });
      case SLOW_LINK ->
          Network.slowDown(
              sender,
              () -> {
                pass(patience.dividedBy(6), false);
                stop("");
                collect(sender, Watchdog.scaled(Watchdog.PATIENCE));
              });
      case FULL_HEAP -> {
        victim.tell("fill-heap " + patience.dividedBy(2).toMillis());
        victim.awaitReport("heap", Watchdog.scaled(Watchdog.PATIENCE));
        pass(patience.dividedBy(6), false);
      }
      case INTERRUPT -> sender.tell("interrupt");
      case INTERRUPTED_CLOSE -> stop(" interrupted");
    }
  }

  private void pass(Duration time, boolean closesMeanwhile)
      throws IOException, InterruptedException {
    if (closesMeanwhile) {
      stop("");
    }
    Thread.sleep(time);
  }

  /** Twice the patience to notice, and once more for a close that tries to deliver. */
  private void awaitGivingUp(WorkerProcess witness) throws InterruptedException {
    collect(witness, patience.multipliedBy(3));
  }

  private void begin() throws IOException, InterruptedException {
    sent.clear();
    received.clear();
    stopped = false;
    long key = trial.random().nextInt(1 << 20);
    receiver.tell("receive " + key);
    sender.tell("send " + key);
    for (String carrier : Carrier.NAMES) {
      receiver.awaitReport("first-" + carrier, Watchdog.scaled(Watchdog.PATIENCE));
    }
  }

  private void stop(String how) throws IOException {
    if (!stopped) {
      sender.tell("stop" + how);
      stopped = true;
    }
  }

  private void collect(WorkerProcess from, Duration limit) throws InterruptedException {
    Map<String, Outcome> outcomes = from.equals(sender) ? sent : received;
    Duration start = Watchdog.now();
    for (String carrier : Carrier.NAMES) {
      if (!outcomes.containsKey(carrier)) {
        Duration left = limit.minus(Watchdog.now().minus(start));
        outcomes.put(carrier, Outcome.parse(from.awaitReport("end-" + carrier, left)));
      }
    }
  }

  private void end(boolean harmless, boolean excused) throws IOException, InterruptedException {
    stop("");
    collect(sender, patience.multipliedBy(3));
    collect(receiver, patience.multipliedBy(3));
    sent.forEach((carrier, outcome) -> {
      Outcome other = Objects.requireNonNull(received.get(carrier));
      judge(carrier, outcome, other, harmless, excused);
      seen.add("messages", other.messages);
      seen.add("senders told", outcome.failed ? 1 : 0);
    });
  }

  private WorkerProcess start(String role) throws IOException, InterruptedException {
    List<String> command = new ArrayList<>(networked ? List.of("unshare", "--net") : List.of());
    command.addAll(
        Programs.java(
            DeliveryWorker.class, "-Xmx48m", "-Dverbs4j.patience=" + patience.toMillis() + "ms"));
    command.addAll(List.of(trial.provider(), trial.device()));
    return new WorkerProcess(role, command, seen);
  }
}
