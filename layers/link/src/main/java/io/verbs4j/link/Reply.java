package io.verbs4j.link;

import io.verbs4j.RdmaException;
import java.nio.ByteBuffer;

/**
 * Holds the peer's answer to one kind of question, of which this end has one outstanding at a time.
 */
public final class Reply {
  private final String name;
  private final long[] words = new long[Frames.WORDS];
  private boolean expected;

  Reply(String name) {
    this.name = name;
  }

  /** Whether the answer has come. */
  public boolean hasArrived() {
    return !expected;
  }

  /** Whether the answer is yes. */
  public boolean isGranted() {
    return words[0] == 1;
  }

  /** The address of a pull or a ring, or the old value of an update. */
  public long value() {
    return words[1];
  }

  /** The key of a pull or a ring. */
  public int key() {
    return (int) words[2];
  }

  /** Records that a question has been sent, so that one answer is expected. */
  public void expect() {
    expected = true;
  }

  void arrive(ByteBuffer frames, int at) throws RdmaException {
    if (!expected) {
      throw Frames.violation("it sent " + name + " that was not asked for");
    }
    for (int i = 0; i < words.length; i++) {
      words[i] = frames.getLong(at + i * Long.BYTES);
    }
    expected = false;
  }
}
