package io.verbs4j.fabric.tagged;

import static io.verbs4j.fabric.Group.ANY_SOURCE;
import static io.verbs4j.fabric.Group.ANY_TAG;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Messages that wait for requests, or requests that wait for messages, oldest first. Finding the
 * oldest that matches takes constant time on average, however many wait.
 *
 * <p>Usually the oldest of all matches. Only when it does not are the entries indexed by source and
 * tag: a request under its own, and a message also under the wildcards that would find it.
 */
final class MatchQueue<E extends Entry> {
  /**
   * An entry's node in the circular list of the entries with one key. The list's head has no entry.
   */
  static final class IndexNode {
    final long key;
    final @Nullable Entry entry;
    final @Nullable IndexNode sibling;
    IndexNode before = this;
    IndexNode after = this;

    IndexNode(long key, @Nullable Entry entry, @Nullable IndexNode sibling) {
      this.key = key;
      this.entry = entry;
      this.sibling = sibling;
    }
  }

  private final boolean ofMessages;
  private final Map<Long, IndexNode> rings = new HashMap<>();
  private @Nullable Entry oldest;
  private @Nullable Entry newest;
  private long added;

  private MatchQueue(boolean ofMessages) {
    this.ofMessages = ofMessages;
  }

  static MatchQueue<UnexpectedMessage> ofMessages() {
    return new MatchQueue<>(true);
  }

  static MatchQueue<Request> ofRequests() {
    return new MatchQueue<>(false);
  }

  boolean isEmpty() {
    return oldest == null;
  }

  void add(E entry) {
    entry.number = ++added;
    entry.older = newest;
    if (newest == null) {
      oldest = entry;
    } else {
      newest.newer = entry;
    }
    newest = entry;
  }

  /** Removes an entry; false if it was not in the queue. */
  boolean remove(E entry) {
    if (entry.number == 0) {
      return false;
    }
    Entry older = entry.older;
    Entry newer = entry.newer;
    if (older == null) {
      oldest = newer;
    } else {
      older.newer = newer;
    }
    if (newer == null) {
      newest = older;
    } else {
      newer.older = older;
    }
    entry.number = 0;
    entry.older = null;
    entry.newer = null;
    if (entry.nodes != null) {
      unindex(entry);
    }
    return true;
  }

  /**
   * The oldest entry that matches, which stays in the queue. Either the entries or the arguments
   * may have wildcards, but not both.
   */
  @SuppressWarnings("unchecked") // only E is added
  @Nullable E find(int source, int tag) {
    Entry first = oldest;
    if (first == null
        || ((first.peer == source || first.peer == ANY_SOURCE || source == ANY_SOURCE)
            && (first.tag == tag || first.tag == ANY_TAG || tag == ANY_TAG))) {
      return (E) first;
    }
    return first.newer == null ? null : (E) search(source, tag);
  }

  /** A copy, oldest first. */
  @SuppressWarnings("unchecked")
  List<E> all() {
    List<E> all = new ArrayList<>();
    for (Entry entry = oldest; entry != null; entry = entry.newer) {
      all.add((E) entry);
    }
    return all;
  }

  private @Nullable Entry search(int source, int tag) {
    Entry unindexed = null;
    for (Entry entry = newest; entry != null && entry.nodes == null; entry = entry.older) {
      unindexed = entry;
    }
    for (; unindexed != null; unindexed = unindexed.newer) {
      index(unindexed, unindexed.peer, unindexed.tag);
      if (ofMessages) {
        index(unindexed, unindexed.peer, ANY_TAG);
        index(unindexed, ANY_SOURCE, unindexed.tag);
      }
    }
    Entry exact = firstUnder(source, tag);
    return ofMessages
        ? exact
        : older(
            older(exact, firstUnder(source, ANY_TAG)),
            older(firstUnder(ANY_SOURCE, tag), firstUnder(ANY_SOURCE, ANY_TAG)));
  }

  private void index(Entry entry, int source, int tag) {
    IndexNode head = rings.computeIfAbsent(key(source, tag), key -> new IndexNode(key, null, null));
    IndexNode node = new IndexNode(head.key, entry, entry.nodes);
    node.before = head.before;
    node.after = head;
    head.before.after = node;
    head.before = node;
    entry.nodes = node;
  }

  private void unindex(Entry entry) {
    for (IndexNode node = entry.nodes; node != null; node = node.sibling) {
      node.before.after = node.after;
      node.after.before = node.before;
      if (node.before.equals(node.after)) {
        rings.remove(node.key);
      }
    }
    entry.nodes = null;
  }

  private @Nullable Entry firstUnder(int source, int tag) {
    IndexNode head = rings.get(key(source, tag));
    return head == null ? null : head.after.entry;
  }

  private static @Nullable Entry older(@Nullable Entry first, @Nullable Entry second) {
    return first == null || (second != null && second.number < first.number) ? second : first;
  }

  /** The odd factor keeps keys distinct, and their hashes too when tags follow ranks. */
  private static long key(int source, int tag) {
    return ((long) source << 32 | Integer.toUnsignedLong(tag)) * 0x9E37_79B9_7F4A_7C15L;
  }
}
