package io.verbs4j.linux;

import static io.verbs4j.linux.Pages.ALL;
import static java.lang.foreign.ValueLayout.JAVA_INT;

/** An array of {@code epoll_event} at an address, whose data are descriptors as in the JDK's. */
public final class EpollEvents {
  private static final int SIZE = Architecture.current().epollEventSize;
  private static final int DATA = Architecture.current().epollDataOffset;

  private EpollEvents() {}

  public static int descriptor(long array, int index) {
    return ALL.get(JAVA_INT, array + (long) index * SIZE + DATA);
  }

  public static int events(long array, int index) {
    return ALL.get(JAVA_INT, array + (long) index * SIZE);
  }

  public static void set(long array, int index, int descriptor, int events) {
    ALL.set(JAVA_INT, array + (long) index * SIZE, events);
    ALL.set(JAVA_INT, array + (long) index * SIZE + DATA, descriptor);
  }
}
