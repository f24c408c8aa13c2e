package io.verbs4j.spi;

/** An address handle. */
public interface AddressDriver extends Revocable {
  /**
   * The number that names this handle in a request. It is not reused soon, since a request may
   * outlive the handle.
   */
  int number();
}
