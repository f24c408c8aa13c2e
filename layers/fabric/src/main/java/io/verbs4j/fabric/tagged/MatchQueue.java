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
final class Backlog<E extends Entry> {
  /**
   * An entry's node in the circular list of the entries with one key. The list's head has no entry.
   */
  static final class Card {
    final long key;
    final @Nullable Entry entry;
    final @Nullable Card sibling;
    Card before = this;
    Card after = this;

    Card(long key, @Nullable Entry entry, @Nullable Card sibling) {
      this.key = key;
      this.entry = entry;
      this.sibling = sibling;
    }
  }

  private final boolean ofMessages;
  private final Map<Long, Card> rings = new HashMap<>();
  private @Nullable Entry oldest;
  private @Nullable Entry newest;
  private long added;

  private Backlog(boolean ofMessages) {
    this.ofMessages = ofMessages;
  }

  static Backlog<Unexpected> ofMessages() {
    return new Backlog<>(true);
  }

  static Backlog<Request> ofRequests() {
    return new Backlog<>(false);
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
    if (entry.cards != null) {
      unfile(entry);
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
    Entry unfiled = null;
    for (Entry entry = newest; entry != null && entry.cards == null; entry = entry.older) {
      unfiled = entry;
    }
    for (; unfiled != null; unfiled = unfiled.newer) {
      file(unfiled, unfiled.peer, unfiled.tag);
      if (ofMessages) {
        file(unfiled, unfiled.peer, ANY_TAG);
        file(unfiled, ANY_SOURCE, unfiled.tag);
      }
    }
    Entry exact = firstUnder(source, tag);
    return ofMessages
        ? exact
        : older(
            older(exact, firstUnder(source, ANY_TAG)),
            older(firstUnder(ANY_SOURCE, tag), firstUnder(ANY_SOURCE, ANY_TAG)));
  }

  private void file(Entry entry, int source, int tag) {
    Card head = rings.computeIfAbsent(key(source, tag), key -> new Card(key, null, null));
    Card card = new Card(head.key, entry, entry.cards);
    card.before = head.before;
    card.after = head;
    head.before.after = card;
    head.before = card;
    entry.cards = card;
  }

  private void unfile(Entry entry) {
    for (Card card = entry.cards; card != null; card = card.sibling) {
      card.before.after = card.after;
      card.after.before = card.before;
      if (card.before.equals(card.after)) {
        rings.remove(card.key);
      }
    }
    entry.cards = null;
  }

  private @Nullable Entry firstUnder(int source, int tag) {
    Card head = rings.get(key(source, tag));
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
