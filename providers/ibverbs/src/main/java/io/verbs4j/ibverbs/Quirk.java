package io.verbs4j.ibverbs;

/** A way in which a {@link Driver} differs from the others, and which no query or probe shows. */
enum Quirk {
  SOFTWARE("moves the data with this host's CPUs"),
  STAYS_IN_USER_SPACE("posts and polls without the kernel, so those calls are made the cheap way"),
  /** Only for mlx5, whose own call turns it off. */
  COPIES_IN_POLL("would copy a short message to its buffer during the poll, which is turned off"),
  IGNORES_INLINE("takes any inline size and never copies, so it has no inline sends"),
  NO_QUERY(
      "cannot be asked for a queue pair's state, so only a completion or event shows a failure"),
  NO_REUSE("cannot bring a queue pair back from RESET, so a reset gives it a new number"),
  NO_DRAIN("cannot drain a send queue, or never says that it has"),
  NO_BIND("cannot post the bind of a window"),
  NO_SEND_WITH_INVALIDATE("cannot send with invalidate, or not in every release of its library"),
  NO_POST_AFTER_FAILURE("takes no send once it has failed, so the last of each post is signalled"),
  NO_LAST_RECEIVE_EVENT("does not report leaving a shared receive queue, so the event is supplied"),
  NO_SOLICITED_ARM("cannot arm for solicited entries, so every receive raises the event"),
  NO_SOLICITED_FLAG("refuses the solicited flag, and wakes its receiver for every message"),
  ALWAYS_SIGNALLED("refuses an unsignalled send, so each is signalled and its completion hidden"),
  NEEDS_A_BUFFER("mishandles a request with no buffer, so it is given an empty one"),
  ONLY_VIRTUAL_ADDRESSES(
      "ignores a region's own address, so ZERO_BASED and registerAt are refused"),
  FLUSHES_IN_THE_CALL("flushes as it enters the error state, and never afterwards"),
  BLAMES_OWN_CLOSE("calls a request that a close cuts short a local error; it is shown as flushed"),
  KERNELS_INVALIDATE_FLAG("marks an invalidated key with the wrong flag, which is translated"),
  UNUSABLE_OFFSET("cannot map a queue at one offset, which an unused queue covers"),
  SWAPS_REPLY_DEPTHS("on iWARP, swaps the read depths of an acceptance, which are swapped back"),
  OMITS_REPLY_DEPTHS("on iWARP, gives no read depths with an acceptance, so ours are assumed"),
  OMITS_REQUEST_DEPTHS(
      "on iWARP, hides a request's read depths, so the accepting end has one read in flight unless"
          + " it asks for more");

  /** The description for users, which follows the driver's name. */
  final String text;

  Quirk(String text) {
    this.text = text;
  }
}
