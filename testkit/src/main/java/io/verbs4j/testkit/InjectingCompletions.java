package io.verbs4j.testkit;

import io.verbs4j.RdmaException;
import io.verbs4j.spi.CompletionDriver;
import java.util.ArrayList;
import java.util.List;

/** A completion queue whose polls start the requests that were held back for them. */
final class InjectingCompletions implements CompletionDriver {
  final CompletionDriver real;
  private final List<InjectingQueuePair> members = new ArrayList<>();
  private final Leaks.Entry entry;

  InjectingCompletions(CompletionDriver real, Leaks.Entry entry) {
    this.real = real;
    this.entry = entry;
  }

  void add(InjectingQueuePair member) {
    members.add(member);
  }

  void remove(InjectingQueuePair member) {
    members.remove(member);
  }

  @Override
  public void progress() {
    members.forEach(InjectingQueuePair::polled);
    real.progress();
  }

  @Override
  public void poll(int wanted) {
    members.forEach(InjectingQueuePair::polled);
    real.poll(wanted);
  }

  @Override
  public boolean hasOwnQueue() {
    return real.hasOwnQueue();
  }

  @Override
  public void watch() {
    real.watch();
  }

  @Override
  public void resize(int capacity) throws RdmaException {
    real.resize(capacity);
  }

  @Override
  public void close() {
    real.close();
    entry.closed();
  }
}
