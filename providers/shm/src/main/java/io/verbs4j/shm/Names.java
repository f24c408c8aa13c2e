package io.verbs4j.shm;

import io.verbs4j.Gid;
import io.verbs4j.soft.ListenerNames;
import io.verbs4j.support.Unpredictable;
import java.util.HexFormat;

/**
 * The abstract socket names that peers meet at. They belong to the network namespace, as ports do,
 * and carry no version, so that peers of different versions still meet and can say so.
 */
final class Names {
  static final ListenerNames LISTENERS = new ListenerNames("verbs4j/cm");

  /** A unique local IPv6 prefix that spells "verbs4j". */
  private static final long GID_PREFIX = 0xFD76_6572_6273_346AL;

  private Names() {}

  static Gid newDeviceGid() {
    return new Gid(GID_PREFIX, Unpredictable.nextLong());
  }

  static boolean isDeviceGid(Gid gid) {
    return gid.high() == GID_PREFIX;
  }

  static int randomSequence() {
    return Unpredictable.nextInt(1 << 24);
  }

  static String ofDevice(Gid gid) {
    return "verbs4j/gid/" + HexFormat.of().toHexDigits(gid.low());
  }
}
