package io.verbs4j.shm;

/**
 * Delays the first poll for a reply that would arrive only just after it. A poll takes the cache
 * line from a peer that is about to write it, and the line must then cross twice more.
 *
 * <p>It learns the shortest pause after which the reply is usually there, and makes none if that is
 * more than a few spins. A pause that is too long at one end makes the other end's too short, so
 * both ends try a shorter one at the same message.
 */
final class ReplyPace {
  private static final int MOST_SPINS = 8;
  private static final int REPLIES_PER_VERDICT = 16;
  private static final int MISSES_TO_LENGTHEN = 15;
  private static final int MESSAGES_PER_TRIAL = 2048;

  private int spins;
  private int replies;
  private int misses;
  private long trial;
  private boolean givenUp;

  /**
   * Takes note of a reply.
   *
   * @param missed whether a look came too soon for it
   * @param messages how many have passed in both directions
   */
  void learn(boolean missed, long messages) {
    if (messages / MESSAGES_PER_TRIAL != trial) {
      trial = messages / MESSAGES_PER_TRIAL;
      givenUp = false;
      choose(Math.max(0, spins - 1));
    } else if (!givenUp) {
      misses += missed ? 1 : 0;
      if (++replies == REPLIES_PER_VERDICT) {
        int next = misses >= MISSES_TO_LENGTHEN ? spins + 1 : spins;
        givenUp = next > MOST_SPINS;
        choose(givenUp ? 0 : next);
      }
    }
  }

  int spins() {
    return spins;
  }

  private void choose(int next) {
    spins = next;
    replies = 0;
    misses = 0;
  }
}
