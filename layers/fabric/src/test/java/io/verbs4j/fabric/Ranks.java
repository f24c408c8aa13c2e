package io.verbs4j.fabric;

import io.verbs4j.Listener;
import io.verbs4j.Rdma;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.function.IntFunction;

/** A job whose ranks are threads of the test. */
final class Ranks implements AutoCloseable {
  static final Duration PATIENCE = Duration.ofSeconds(30);
  static final InetAddress LOOPBACK = InetAddress.getLoopbackAddress();
  static final InetSocketAddress ANY_PORT = new InetSocketAddress(LOOPBACK, 0);
  static final GroupOptions OPTIONS = GroupOptions.DEFAULT.withHost(LOOPBACK).withTimeout(PATIENCE);

  interface Body<A, T> {
    T run(A argument) throws Exception;
  }

  interface Action {
    void run(Group group) throws Exception;
  }

  final List<Group> groups;

  Ranks(int size, GroupOptions options) throws Exception {
    this(size, _ -> options);
  }

  Ranks(int size, IntFunction<GroupOptions> options) throws Exception {
    IntFunction<Job> job = jobs(size);
    groups = inParallel(size, rank -> Group.open(job.apply(rank), options.apply(rank)));
  }

  /** Each rank's view of a job that meets through an exchange of strings. */
  static IntFunction<Job> jobs(int size) {
    String[] cards = new String[size];
    CountDownLatch written = new CountDownLatch(size);
    return rank ->
        Job.of(
            rank,
            size,
            card -> {
              cards[size - 1 - rank] = card;
              written.countDown();
              if (!written.await(PATIENCE.toSeconds(), TimeUnit.SECONDS)) {
                throw new IOException("a rank is missing");
              }
              return cards;
            });
  }

  /** An address that was free on every provider a moment ago. */
  static InetSocketAddress freeAddress() throws IOException {
    try (Listener listener = Rdma.listen(ANY_PORT)) {
      return listener.address();
    }
  }

  static <T> List<T> inParallel(int size, Body<Integer, T> body) throws Exception {
    List<FutureTask<T>> tasks = new ArrayList<>();
    for (int rank = 0; rank < size; rank++) {
      int own = rank;
      tasks.add(new FutureTask<>(() -> body.run(own)));
      Thread.ofPlatform().daemon().name("rank-" + rank).start(tasks.getLast());
    }
    List<T> results = new ArrayList<>();
    for (FutureTask<T> task : tasks) {
      try {
        results.add(task.get());
      } catch (ExecutionException e) {
        // The cause may lie with a later rank, which gave up first.
        AssertionError error =
            new AssertionError("rank " + results.size() + " failed", e.getCause());
        tasks.stream()
            .skip(results.size() + 1)
            .filter(later -> later.state() == Future.State.FAILED)
            .forEach(later -> error.addSuppressed(later.exceptionNow()));
        throw error;
      }
    }
    return results;
  }

  /** The events that are waiting in a group's queue. */
  static List<Event> events(Group group) throws PendingErrorException {
    List<Event> events = new ArrayList<>();
    EventQueue queue = group.endpoint().events();
    for (Event event = queue.read(); event != null; event = queue.read()) {
      events.add(event);
    }
    return events;
  }

  <T> List<T> call(Body<Group, T> body) throws Exception {
    return inParallel(groups.size(), rank -> body.run(groups.get(rank)));
  }

  void run(Action action) throws Exception {
    call(group -> {
      action.run(group);
      return true;
    });
  }

  /** What each rank threw, or null for one that did not. */
  List<CollectiveException> failures(Action action) throws Exception {
    return call(group -> {
      try {
        action.run(group);
        return null;
      } catch (CollectiveException e) {
        return e;
      }
    });
  }

  @Override
  public void close() {
    groups.forEach(Group::close);
  }
}
