package io.verbs4j.conformance.model;

/** One call, legal or not. Its three numbers choose objects and sizes. */
record Verb(Kind kind, int x, int y, int z) {
  /** The calls, with how often each is drawn. */
  enum Kind {
    NEW_DOMAIN(2),
    NEW_REGION(3),
    NEW_CHANNEL(2),
    NEW_QUEUE(3),
    NEW_PAIR(4),
    CLOSE_DOMAIN(1),
    CLOSE_REGION(1),
    CLOSE_CHANNEL(1),
    CLOSE_QUEUE(2),
    CLOSE_PAIR(2),
    CONNECT(6),
    DISCONNECT(1),
    RESET(3),
    MOVE(3),
    RECEIVE(16),
    SEND(16),
    POLL(6),
    RESIZE(2),
    ARM(5),
    TAKE_EVENTS(4);

    final int weight;

    Kind(int weight) {
      this.weight = weight;
    }
  }

  @Override
  public String toString() {
    return kind + "(" + x + ", " + y + ", " + z + ")";
  }
}
