package io.verbs4j.fabric;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/**
 * An ordered set of a job's ranks, from which a group is made: a member's rank in the group is its
 * position here. Every member builds the same set for itself. Thread-safe.
 */
public final class AddressSet implements AutoCloseable {
  private final int jobSize;
  private final Set<Integer> members = new LinkedHashSet<>();
  private final List<Object> users = new ArrayList<>();
  private boolean closed;

  AddressSet(int jobSize) {
    this.jobSize = jobSize;
  }

  /**
   * A copy of the members' ranks in the job, in order.
   *
   * @throws IllegalStateException if the set is closed
   */
  public synchronized List<Integer> members() {
    checkOpen();
    return List.copyOf(members);
  }

  /**
   * Appends a rank, and returns this set.
   *
   * @throws IllegalArgumentException if the rank is a member already, or not in the job
   * @throws IllegalStateException if the set is closed
   */
  public synchronized AddressSet insert(int jobRank) {
    checkOpen();
    if (jobRank < 0 || jobRank >= jobSize) {
      throw new IllegalArgumentException("a job of " + jobSize + " ranks has no rank " + jobRank);
    }
    if (!members.add(jobRank)) {
      throw new IllegalArgumentException("rank " + jobRank + " is in the set already");
    }
    return this;
  }

  /**
   * Removes a rank, keeping the order of the rest, and returns this set.
   *
   * @throws IllegalArgumentException if the rank is not a member
   * @throws IllegalStateException if the set is closed
   */
  public synchronized AddressSet remove(int jobRank) {
    checkOpen();
    if (!members.remove(jobRank)) {
      throw new IllegalArgumentException("rank " + jobRank + " is not in the set");
    }
    return this;
  }

  /**
   * Appends the other set's members that this one lacks. Returns this set.
   *
   * @throws IllegalArgumentException if the other set is of a job of another size
   * @throws IllegalStateException if either set is closed
   */
  public AddressSet union(AddressSet other) {
    List<Integer> theirs = membersOf(other);
    return change(() -> members.addAll(theirs));
  }

  /**
   * Keeps, in order, the members that the other set has too. Returns this set.
   *
   * @throws IllegalArgumentException if the other set is of a job of another size
   * @throws IllegalStateException if either set is closed
   */
  public AddressSet intersect(AddressSet other) {
    Set<Integer> theirs = new HashSet<>(membersOf(other));
    return change(() -> members.retainAll(theirs));
  }

  /**
   * Keeps, in order, the members that the other set lacks. Returns this set.
   *
   * @throws IllegalArgumentException if the other set is of a job of another size
   * @throws IllegalStateException if either set is closed
   */
  public AddressSet difference(AddressSet other) {
    Set<Integer> theirs = new HashSet<>(membersOf(other));
    return change(() -> members.removeAll(theirs));
  }

  /**
   * Closes the set. Closing twice is harmless.
   *
   * @throws IllegalStateException naming the groups, while any that were made from it are open
   */
  @Override
  public synchronized void close() {
    if (!users.isEmpty()) {
      throw new IllegalStateException("the address set is still used by " + users);
    }
    closed = true;
  }

  int jobSize() {
    return jobSize;
  }

  synchronized void addUser(Object group) {
    users.add(group);
  }

  synchronized void removeUser(Object group) {
    users.remove(group);
  }

  private List<Integer> membersOf(AddressSet other) {
    if (other.jobSize != jobSize) {
      throw new IllegalArgumentException("the two address sets belong to different jobs");
    }
    return other.members();
  }

  private synchronized AddressSet change(Runnable change) {
    checkOpen();
    change.run();
    return this;
  }

  private void checkOpen() {
    if (closed) {
      throw new IllegalStateException("the address set is closed");
    }
  }
}
