package io.verbs4j.fabric.tagged;

/**
 * Leaves confined memory to its owner, which is waiting in a blocking call. Any other thread that
 * comes to it must leave the lane awake, and wake the owner.
 */
final class Confinement {
  private boolean met;
  private boolean newlyMet;

  /** Whether this thread may touch a request's memory. */
  boolean allows(Request request) {
    boolean allowed = request.memory.isAccessibleBy(Thread.currentThread());
    met |= !allowed;
    newlyMet |= !allowed && !request.leftToOwner;
    request.leftToOwner = !allowed;
    return allowed;
  }

  /** Whether work has been left since the last {@link #takeNews}. */
  boolean hasLeftWork() {
    return met;
  }

  /** Whether an owner has yet to hear of that. */
  boolean takeNews() {
    boolean news = newlyMet;
    met = false;
    newlyMet = false;
    return news;
  }
}
