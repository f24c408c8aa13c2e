package io.verbs4j.fabric.tagged;

/**
 * Keeps other threads off a request's confined memory, whose owner is waiting in a blocking call. A
 * thread that meets such a request must leave the lane awake, and wake the owner.
 */
final class Confinement {
  private boolean met;
  private boolean newlyMet;

  /** Whether this thread may touch a request's memory. */
  boolean allows(Request request) {
    boolean allowed = request.isAccessible();
    met |= !allowed;
    newlyMet |= !allowed && !request.leftToOwner;
    request.leftToOwner = !allowed;
    return allowed;
  }

  /** Whether a request has been left to its owner since the last {@link #takeNews}. */
  boolean hasLeftWork() {
    return met;
  }

  /** Whether an owner must be woken for a request newly left to it. Resets both flags. */
  boolean takeNews() {
    boolean news = newlyMet;
    met = false;
    newlyMet = false;
    return news;
  }
}
