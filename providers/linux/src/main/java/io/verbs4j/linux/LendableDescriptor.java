package io.verbs4j.linux;

import io.verbs4j.spi.DescriptorLender;
import io.verbs4j.spi.DescriptorLoan;
import io.verbs4j.spi.Selection;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A descriptor in a device's {@link Poller}, which a sleeping thread may borrow. Thread-safe. */
public final class LendableDescriptor extends DescriptorLoan {
  private final int descriptor;
  private final Poller.Registration atHome;
  private Poller.@Nullable Registration onLoan;
  private boolean watched = true;

  /** Starts to watch a descriptor, which stays the caller's. Cancel this before closing it. */
  @SuppressWarnings("this-escape") // A handler that runs at once needs only the loan's own fields.
  public LendableDescriptor(
      Poller home, DescriptorLender lender, int descriptor, Runnable onReadable)
      throws ErrnoException {
    super(lender, onReadable);
    this.descriptor = descriptor;
    synchronized (this) {
      atHome = home.register(descriptor, this::readyAtHome);
    }
  }

  /** See {@link Poller.Registration#setWatched}. */
  public synchronized void setWatched(boolean value) {
    watched = value;
    (onLoan != null ? onLoan : atHome).setWatched(value);
  }

  /** See {@link Poller.Registration#cancel}. */
  public void cancel() {
    end();
    atHome.cancel();
  }

  @Override
  protected Selection newSelection() throws ErrnoException {
    return new InterruptiblePoller();
  }

  @Override
  protected boolean fits(Selection selection) {
    return selection instanceof InterruptiblePoller;
  }

  @Override
  protected synchronized void moveTo(Selection selection) throws ErrnoException {
    onLoan = ((InterruptiblePoller) selection).register(descriptor, this::readyOnLoan);
    if (!watched) {
      onLoan.setWatched(false);
    }
    atHome.setWatched(false);
  }

  @Override
  protected synchronized void moveHome() {
    atHome.setWatched(watched);
    Objects.requireNonNull(onLoan).cancel();
    onLoan = null;
  }
}
