package io.verbs4j.support;

import java.util.concurrent.atomic.AtomicReferenceArray;
import org.jspecify.annotations.Nullable;

/** A map from keys, numbers or addresses. Look-ups neither lock nor allocate. Thread-safe. */
public final class NumberMap<T> {
  private static final class Node<T> {
    final long number;
    final T value;
    volatile @Nullable Node<T> next;

    Node(long number, T value, @Nullable Node<T> next) {
      this.number = number;
      this.value = value;
      this.next = next;
    }
  }

  private volatile AtomicReferenceArray<@Nullable Node<T>> buckets = new AtomicReferenceArray<>(4);
  private int size;

  public @Nullable T get(long number) {
    AtomicReferenceArray<@Nullable Node<T>> table = buckets;
    for (Node<T> node = table.get(bucket(table, number)); node != null; node = node.next) {
      if (node.number == number) {
        return node.value;
      }
    }
    return null;
  }

  /** Adds a number that it does not hold. */
  public synchronized void add(long number, T value) {
    if (++size > buckets.length()) {
      AtomicReferenceArray<@Nullable Node<T>> larger =
          new AtomicReferenceArray<>(2 * buckets.length());
      for (int i = 0; i < buckets.length(); i++) {
        for (Node<T> node = buckets.get(i); node != null; node = node.next) {
          link(larger, node.number, node.value);
        }
      }
      buckets = larger;
    }
    link(buckets, number, value);
  }

  /** Allocates nothing, since what the number stood for has been freed by now. */
  public synchronized void remove(long number) {
    int bucket = bucket(buckets, number);
    Node<T> before = null;
    for (Node<T> node = buckets.get(bucket); node != null; before = node, node = node.next) {
      if (node.number == number) {
        // The removed node keeps its own link, since a concurrent look-up may be standing on it.
        if (before == null) {
          buckets.set(bucket, node.next);
        } else {
          before.next = node.next;
        }
        size--;
        return;
      }
    }
  }

  private void link(AtomicReferenceArray<@Nullable Node<T>> table, long number, T value) {
    int bucket = bucket(table, number);
    table.set(bucket, new Node<>(number, value, table.get(bucket)));
  }

  // Keys differ in their upper bits and queue pair numbers in their lower, so all must count.
  private static int bucket(AtomicReferenceArray<?> table, long number) {
    return (int)
        ((number * 0x9E37_79B9_7F4A_7C15L) >>> Long.numberOfLeadingZeros(table.length() - 1));
  }
}
