package io.verbs4j.iwarp.io;

import io.verbs4j.spi.DescriptorLender;
import io.verbs4j.spi.DescriptorLoan;
import io.verbs4j.spi.Selection;
import java.io.IOException;
import java.nio.channels.SelectionKey;
import org.jspecify.annotations.Nullable;

/** The socket of a queue pair, in the reactor's selector or in that of a sleeping thread. */
final class SocketLoan extends DescriptorLoan {
  private final SelectorWaiter home;
  private final SelectionKey homeKey;

  // The socket's key in the last borrower's selector is kept, since registering again takes a wait
  // there.
  private @Nullable SelectorWaiter borrower;
  private @Nullable SelectionKey borrowerKey;
  private SelectorWaiter watcher;
  private SelectionKey watchedKey;
  private int interest;

  SocketLoan(
      DescriptorLender lender,
      Runnable handler,
      SelectorWaiter home,
      SelectionKey key,
      int interest) {
    super(lender, handler);
    this.home = home;
    this.interest = interest;
    homeKey = key;
    watcher = home;
    watchedKey = key;
  }

  synchronized void watch(int operations) {
    watcher.watch(watchedKey, interest, operations);
    interest = operations;
  }

  @Override
  protected Selection newSelection() throws IOException {
    return new SelectorWaiter(false);
  }

  @Override
  protected boolean fits(Selection selection) {
    return selection instanceof SelectorWaiter;
  }

  @Override
  protected synchronized void moveTo(Selection selection) throws IOException {
    SelectorWaiter to = (SelectorWaiter) selection;
    if (borrowerKey == null) {
      Runnable handler = this::readyOnLoan;
      borrowerKey = to.register(homeKey.channel());
      borrowerKey.attach(handler);
      borrower = to;
    }
    switchTo(to, borrowerKey);
  }

  @Override
  protected synchronized void moveHome() {
    switchTo(home, homeKey);
  }

  @Override
  protected synchronized void forgetSelection() {
    if (borrower != null && borrowerKey != null) {
      borrowerKey.cancel();
      borrower.dropCancelledKeys();
    }
    borrower = null;
    borrowerKey = null;
  }

  private void switchTo(SelectorWaiter next, SelectionKey key) {
    watcher.watch(watchedKey, interest, 0);
    watcher = next;
    watchedKey = key;
    next.watch(key, 0, interest);
  }
}
