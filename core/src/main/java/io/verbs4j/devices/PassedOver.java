package io.verbs4j.devices;

import io.verbs4j.RdmaException;
import io.verbs4j.spi.Failures;
import io.verbs4j.support.HostPort;
import java.net.InetSocketAddress;
import java.util.List;

/** Words the failure of a call that has passed over every device. */
public final class PassedOver {
  private PassedOver() {}

  /**
   * Returns a failure whose message gives the one cause that matters. Each line about a device
   * becomes a suppressed exception.
   */
  public static RdmaException because(String prefix, RdmaException cause, List<String> lines) {
    RdmaException failure = Failures.restated(prefix, cause);
    for (String line : lines) {
      RdmaException note = new RdmaException(RdmaException.Reason.NO_DEVICE, line);
      note.setStackTrace(new StackTraceElement[0]);
      failure.addSuppressed(note);
    }
    return failure;
  }

  /** Returns the prefix that says what failed at which address, unless the cause names it. */
  public static String prefix(String action, InetSocketAddress address, RdmaException cause) {
    String text = HostPort.text(address);
    return String.valueOf(cause.getMessage()).contains(text) ? "" : action + " " + text + ": ";
  }

  /** Returns all the lines as one, for a failure that has no single cause. */
  public static String listed(List<String> lines) {
    return " (" + (lines.isEmpty() ? "no provider is installed" : String.join("; ", lines)) + ")";
  }
}
