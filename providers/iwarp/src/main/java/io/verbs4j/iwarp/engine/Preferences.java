package io.verbs4j.iwarp.engine;

import io.verbs4j.DeviceOptions;
import io.verbs4j.iwarp.wire.Ready;
import io.verbs4j.support.Setting;
import io.verbs4j.support.Sizes;
import io.verbs4j.support.Text;
import java.time.Duration;
import java.util.EnumSet;
import java.util.Locale;
import java.util.Set;

/**
 * The settings of a device; docs/iwarp.md describes them.
 *
 * @param ready empty if the device does not ask for peer-to-peer mode
 * @param frameBytes 0 to fit each frame in a TCP segment
 */
public record Preferences(
    int revision,
    boolean crc,
    boolean markers,
    Set<Ready> ready,
    int frameBytes,
    Duration receiveWait,
    Duration firstSendWait,
    Duration handshakeTimeout,
    int handshakes,
    boolean askMapper,
    boolean answerMapper) {
  /**
   * Reads the settings from the options.
   *
   * @throws IllegalArgumentException naming a setting whose value is not allowed
   */
  public static Preferences of(DeviceOptions options) {
    Duration patience = options.patience();
    return new Preferences(
        setting(options, "revision").number(2, 1, 2),
        setting(options, "crc").flag(true),
        setting(options, "markers").flag(false),
        setting(options, "ready").read(Preferences::ready, EnumSet.allOf(Ready.class)),
        setting(options, "frameBytes").read(text -> (int) Sizes.parse(text, 256, 65536), 0),
        millis(options, "receiveWaitMillis", patience),
        millis(options, "firstSendWaitMillis", Duration.ofMillis(500)),
        millis(options, "handshakeMillis", patience),
        setting(options, "handshakes").number(1024, 1, 1 << 20),
        setting(options, "askMapper").flag(true),
        setting(options, "answerMapper").flag(false));
  }

  private static Setting setting(DeviceOptions options, String name) {
    return new Setting("iwarp." + name, options.setting("iwarp." + name));
  }

  private static Set<Ready> ready(String text) {
    Set<Ready> ready = EnumSet.noneOf(Ready.class);
    if (!text.strip().equalsIgnoreCase("none")) {
      for (String name : text.split(",", -1)) {
        try {
          ready.add(Ready.valueOf(name.strip().toUpperCase(Locale.ROOT)));
        } catch (IllegalArgumentException e) {
          throw new IllegalArgumentException(
              Text.quoted(text) + " is not none, or a list of write, read and send", e);
        }
      }
    }
    return ready;
  }

  private static Duration millis(DeviceOptions options, String name, Duration fallback) {
    return Duration.ofMillis(
        setting(options, name).number((int) fallback.toMillis(), 0, Integer.MAX_VALUE));
  }
}
