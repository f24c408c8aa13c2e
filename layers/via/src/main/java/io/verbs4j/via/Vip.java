package io.verbs4j.via;

import static io.verbs4j.via.ReturnCode.ERROR_RESOURCE;
import static io.verbs4j.via.ReturnCode.INVALID_PARAMETER;

import io.verbs4j.Allocation;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The 41 functions of the Virtual Interface Provider Library. {@code VipPostSend} is {@link
 * #postSend}, and so on, with the arguments in the order of {@code vipl.h} and an {@link Out} for
 * each result.
 *
 * <p>All are thread-safe. A null argument, or a handle that has been destroyed or closed, gives
 * {@code INVALID_PARAMETER} and no exception. Timeouts are in milliseconds; an interrupt ends a
 * wait with {@code TIMEOUT} and stays set. The handlers of a NIC handle run in order on a thread of
 * their own, and may call any function.
 */
public final class Vip {
  /** A timeout that never expires. */
  public static final long INFINITE = -1;

  /** The one type of system management information. */
  public static final int SMI_AUTODISCOVERY = 1;

  /** Gets one finished descriptor, which has left its queue. */
  @FunctionalInterface
  public interface DescriptorHandler {
    /**
     * Is called on the NIC handle's handler thread. The descriptor and its buffers are the caller's
     * again; check its status for errors. An exception is logged.
     */
    void onDone(@Nullable Object context, NicHandle nic, ViHandle vi, Descriptor descriptor);
  }

  /** Gets one entry of a completion queue. */
  @FunctionalInterface
  public interface CqHandler {
    /**
     * Is called on the NIC handle's handler thread. The descriptor is still queued: take it with
     * {@link Vip#sendDone} or {@link Vip#recvDone}. An exception is logged.
     */
    void onEntry(@Nullable Object context, NicHandle nic, ViHandle vi, boolean isReceive);
  }

  /** Gets the errors of a NIC handle that no descriptor can report. */
  @FunctionalInterface
  public interface ErrorHandler {
    /** Is called on the NIC handle's handler thread. An exception is logged. */
    void onError(@Nullable Object context, ErrorDescriptor error);
  }

  private Vip() {}

  /**
   * Opens a new handle on {@code DEVICE[@HOST[:PORT]]}. The device is {@code VINIC}, {@code VINIC0}
   * and so on, or the name of a provider or device. The address is the property {@code
   * verbs4j.via.address} unless given, or else a free port on loopback. Close the handle with
   * {@link #closeNic}.
   *
   * @return {@code SUCCESS}; {@code INVALID_PARAMETER} if the name gives no device or no usable
   *     address; {@code ERROR_RESOURCE} if the device cannot be opened
   */
  public static ReturnCode openNic(String name, Out<NicHandle> nic) {
    return name == null || nic == null ? INVALID_PARAMETER : NicHandle.open(name, nic);
  }

  /**
   * Disconnects every VI, waiting as {@link #disconnect} does, and frees all that was made through
   * the handle. Pending handlers never run. Registered memory is the caller's to free afterwards.
   *
   * @return {@code SUCCESS}; {@code NOT_REACHABLE} as for {@link #disconnect}, with the handle
   *     closed all the same
   */
  public static ReturnCode closeNic(NicHandle nic) {
    return nic == null ? INVALID_PARAMETER : nic.close();
  }

  /**
   * Gives the address and limits of the handle.
   *
   * @return {@code SUCCESS}, or {@code INVALID_PARAMETER} as the class comment says
   */
  public static ReturnCode queryNic(NicHandle nic, Out<NicAttributes> attributes) {
    return nic == null || attributes == null
        ? INVALID_PARAMETER
        : nic.ifOpen(() -> attributes.set(nic.attributes()));
  }

  /**
   * For {@link #SMI_AUTODISCOVERY}, lists the handle's own address and those in its hosts file.
   *
   * @return {@code SUCCESS}; {@code INVALID_PARAMETER} for any other type
   */
  public static ReturnCode querySystemManagementInfo(
      NicHandle nic, int infoType, Out<List<NetAddress>> addresses) {
    return nic == null || addresses == null || infoType != SMI_AUTODISCOVERY
        ? INVALID_PARAMETER
        : nic.ifOpen(() -> addresses.set(nic.knownAddresses()));
  }

  /**
   * Replaces the handler for errors that no descriptor can report. Null restores logging.
   *
   * @return {@code SUCCESS}, or {@code INVALID_PARAMETER} as the class comment says
   */
  public static ReturnCode errorCallback(
      NicHandle nic, @Nullable Object context, @Nullable ErrorHandler handler) {
    return nic == null ? INVALID_PARAMETER : nic.setErrorHandler(context, handler);
  }

  /**
   * Creates an idle VI. Either completion queue may be null.
   *
   * @return {@code SUCCESS}; {@code INVALID_RELIABILITY_LEVEL}, {@code INVALID_MTU}, {@code
   *     INVALID_QOS}, {@code INVALID_PTAG} or {@code INVALID_RDMAREAD} for an attribute that the
   *     NIC handle does not support; {@code ERROR_RESOURCE} at the limit of VIs
   */
  public static ReturnCode createVi(
      NicHandle nic,
      ViAttributes attributes,
      @Nullable CqHandle sendCq,
      @Nullable CqHandle recvCq,
      Out<ViHandle> vi) {
    return nic == null || attributes == null || vi == null
        ? INVALID_PARAMETER
        : nic.createVi(attributes, sendCq, recvCq, vi);
  }

  /**
   * Destroys a VI that is idle, and whose descriptors have all been taken back.
   *
   * @return {@code SUCCESS}; {@code INVALID_STATE} if the VI is not idle or a queue is not empty
   */
  public static ReturnCode destroyVi(ViHandle vi) {
    return vi == null ? INVALID_PARAMETER : vi.destroy();
  }

  /**
   * Gives the state and attributes of a VI, and whether each queue is empty.
   *
   * @return {@code SUCCESS}, or {@code INVALID_PARAMETER} as the class comment says
   */
  public static ReturnCode queryVi(
      ViHandle vi,
      Out<ViState> state,
      Out<ViAttributes> attributes,
      Out<Boolean> sendQueueEmpty,
      Out<Boolean> recvQueueEmpty) {
    return vi == null
            || state == null
            || attributes == null
            || sendQueueEmpty == null
            || recvQueueEmpty == null
        ? INVALID_PARAMETER
        : vi.query(state, attributes, sendQueueEmpty, recvQueueEmpty);
  }

  /**
   * Changes the attributes of an idle VI. In any other state, the only change allowed is to enable
   * RDMA write or read.
   *
   * @return {@code SUCCESS}; {@code INVALID_STATE} for a change that the state forbids; {@code
   *     INVALID_RELIABILITY_LEVEL}, {@code INVALID_MTU}, {@code INVALID_QOS}, {@code INVALID_PTAG}
   *     or {@code INVALID_RDMAREAD} for an attribute that the NIC handle does not support
   */
  public static ReturnCode setViAttributes(ViHandle vi, ViAttributes attributes) {
    return vi == null || attributes == null ? INVALID_PARAMETER : vi.change(attributes);
  }

  /**
   * Waits for a client that names this address, whose host must be the NIC handle's own. Answer the
   * request with {@link #connectAccept} or {@link #connectReject}.
   *
   * @return {@code SUCCESS}; {@code TIMEOUT}; {@code ERROR_RESOURCE} if the port cannot be bound or
   *     the device is gone
   */
  public static ReturnCode connectWait(
      NicHandle nic,
      NetAddress local,
      long timeout,
      Out<NetAddress> remote,
      Out<ViAttributes> remoteAttributes,
      Out<ConnHandle> conn) {
    return nic == null
            || local == null
            || timeout < INFINITE
            || remote == null
            || remoteAttributes == null
            || conn == null
        ? INVALID_PARAMETER
        : nic.awaitRequest(local, timeout, remote, remoteAttributes, conn);
  }

  /**
   * Connects an idle VI to the client, and waits until the client confirms. If their attributes
   * differ, the request stays open.
   *
   * @return {@code SUCCESS}; {@code INVALID_STATE} if the VI is not idle; {@code
   *     INVALID_RELIABILITY_LEVEL}, {@code INVALID_MTU} or {@code INVALID_QOS} if the two ends
   *     differ in that attribute; {@code TIMEOUT} if the client has gone
   */
  public static ReturnCode connectAccept(ConnHandle conn, ViHandle vi) {
    return conn == null || vi == null ? INVALID_PARAMETER : conn.accept(vi);
  }

  /**
   * Refuses the client, whose request returns {@code REJECT}.
   *
   * @return {@code SUCCESS}; {@code INVALID_PARAMETER} if the request has been answered
   */
  public static ReturnCode connectReject(ConnHandle conn) {
    return conn == null ? INVALID_PARAMETER : conn.reject();
  }

  /**
   * Connects an idle VI to a server that is in {@link #connectWait}, and waits for its answer. The
   * timeout must not be 0.
   *
   * @return {@code SUCCESS}; {@code NO_MATCH} if no server waits on the address; {@code REJECT};
   *     {@code TIMEOUT}; {@code NOT_REACHABLE}; {@code INVALID_STATE} if the VI is not idle; {@code
   *     ERROR_NOT_SUPPORTED} for a peer of another protocol; {@code ERROR_RESOURCE}
   */
  public static ReturnCode connectRequest(
      ViHandle vi,
      NetAddress local,
      NetAddress remote,
      long timeout,
      Out<ViAttributes> remoteAttributes) {
    return vi == null
            || local == null
            || remote == null
            || timeout < INFINITE
            || remoteAttributes == null
        ? INVALID_PARAMETER
        : vi.connect(local, remote, timeout, remoteAttributes);
  }

  /**
   * Ends any connection or attempt, flushes both queues and leaves the VI idle. Flushed descriptors
   * must still be taken back. Waits, for at most the device's patience and even on an interrupted
   * thread, until the peer has the sends that are done.
   *
   * @return {@code SUCCESS}; at {@code RELIABLE_DELIVERY}, {@code NOT_REACHABLE} if the peer may
   *     lack one of those sends
   */
  public static ReturnCode disconnect(ViHandle vi) {
    return vi == null ? INVALID_PARAMETER : vi.disconnect();
  }

  /**
   * Starts to connect to a peer that makes the opposite request, before or after this one. Does not
   * wait: get the outcome from {@link #connectPeerDone} or {@link #connectPeerWait}.
   *
   * @return {@code SUCCESS}; {@code INVALID_STATE} if the VI is not idle; {@code INVALID_PARAMETER}
   *     for a timeout of 0 or equal addresses; {@code ERROR_RESOURCE} if the port cannot be bound
   */
  public static ReturnCode connectPeerRequest(
      ViHandle vi, NetAddress local, NetAddress remote, long timeout) {
    return vi == null || local == null || remote == null || timeout < INFINITE
        ? INVALID_PARAMETER
        : vi.connectPeer(local, remote, timeout);
  }

  /**
   * Gives the outcome of a peer request, once, without waiting.
   *
   * @return {@code SUCCESS}; {@code NOT_DONE} until the outcome is known; {@code TIMEOUT}; {@code
   *     INVALID_RELIABILITY_LEVEL}, {@code INVALID_MTU} or {@code INVALID_QOS} if the two ends
   *     differ in that attribute; {@code INVALID_STATE} if there is no such request
   */
  public static ReturnCode connectPeerDone(ViHandle vi, Out<ViAttributes> remoteAttributes) {
    return vi == null || remoteAttributes == null
        ? INVALID_PARAMETER
        : vi.peerOutcome(false, remoteAttributes);
  }

  /**
   * Waits for the outcome of a peer request, at most until the request's timeout. An interrupt ends
   * the request.
   *
   * @return as {@link #connectPeerDone}, but never {@code NOT_DONE}
   */
  public static ReturnCode connectPeerWait(ViHandle vi, Out<ViAttributes> remoteAttributes) {
    return vi == null || remoteAttributes == null
        ? INVALID_PARAMETER
        : vi.peerOutcome(true, remoteAttributes);
  }

  /**
   * Creates a protection tag.
   *
   * @return {@code SUCCESS}; {@code ERROR_RESOURCE} at the limit of tags
   */
  public static ReturnCode createPtag(NicHandle nic, Out<ProtectionTag> ptag) {
    return nic == null || ptag == null ? INVALID_PARAMETER : nic.createTag(ptag);
  }

  /**
   * Destroys a protection tag.
   *
   * @return {@code SUCCESS}; {@code ERROR_RESOURCE} while a VI or registered memory has the tag
   */
  public static ReturnCode destroyPtag(NicHandle nic, ProtectionTag ptag) {
    return nic == null || ptag == null ? INVALID_PARAMETER : nic.destroyTag(ptag);
  }

  /**
   * Registers writable native memory of a shared, automatic or global arena. Keep the arena open
   * until the memory is deregistered: a NIC would write to freed memory.
   *
   * @return {@code SUCCESS}; {@code INVALID_PTAG}; {@code INVALID_RDMAREAD}; {@code
   *     INVALID_PARAMETER} for memory that is empty or cannot be registered; {@code ERROR_RESOURCE}
   *     at a limit of the NIC or the system
   */
  public static ReturnCode registerMem(
      NicHandle nic, MemorySegment memory, MemAttributes attributes, Out<Integer> handle) {
    return nic == null || memory == null || attributes == null || handle == null
        ? INVALID_PARAMETER
        : nic.registerMemory(memory, null, attributes, handle);
  }

  /**
   * Registers an allocation, which a peer on shared memory then reads and writes directly. The
   * allocation stays the caller's; close it only after the memory is deregistered.
   *
   * @return {@code SUCCESS}; {@code INVALID_PTAG}; {@code INVALID_RDMAREAD}; {@code
   *     INVALID_PARAMETER} for memory that is empty or cannot be registered; {@code ERROR_RESOURCE}
   *     at a limit of the NIC or the system
   */
  public static ReturnCode registerMem(
      NicHandle nic, Allocation memory, MemAttributes attributes, Out<Integer> handle) {
    return nic == null || memory == null || attributes == null || handle == null
        ? INVALID_PARAMETER
        : nic.registerMemory(memory.segment(), memory, attributes, handle);
  }

  /**
   * Revokes a memory handle, after which the caller may free the memory. Descriptors that still
   * need the memory fail.
   *
   * @return {@code SUCCESS}; {@code INVALID_PARAMETER} if the address and handle name no registered
   *     memory
   */
  public static ReturnCode deregisterMem(NicHandle nic, long address, int handle) {
    return nic == null ? INVALID_PARAMETER : nic.deregisterMemory(address, handle);
  }

  /**
   * Gives the attributes of registered memory.
   *
   * @return {@code SUCCESS}; {@code INVALID_PARAMETER} if the address and handle name no registered
   *     memory
   */
  public static ReturnCode queryMem(
      NicHandle nic, long address, int handle, Out<MemAttributes> attributes) {
    return nic == null || attributes == null
        ? INVALID_PARAMETER
        : nic.queryMemory(address, handle, attributes);
  }

  /**
   * Changes the tag or rights of registered memory. Its handle stays the same. A failure changes
   * nothing.
   *
   * @return {@code SUCCESS}; {@code INVALID_PARAMETER} if the address and handle name no registered
   *     memory; {@code INVALID_PTAG}; {@code INVALID_RDMAREAD}; {@code ERROR_RESOURCE}
   */
  public static ReturnCode setMemAttributes(
      NicHandle nic, long address, int handle, MemAttributes attributes) {
    return nic == null || attributes == null
        ? INVALID_PARAMETER
        : nic.changeMemory(address, handle, attributes);
  }

  /**
   * Queues a send, RDMA write or RDMA read, without waiting. The handle is that of the descriptor's
   * own memory. The descriptor and its buffers belong to the library until it is done, which the
   * VI's {@link Reliability} defines. On a VI that is not connected it is flushed at once.
   *
   * @return {@code SUCCESS} once queued; {@code INVALID_PARAMETER} for an unknown handle; {@code
   *     ERROR_RESOURCE} if the queue is full. A fault in the descriptor shows later in its status.
   *     One that is misaligned or outside its region is not queued, and goes to the error handler.
   */
  public static ReturnCode postSend(ViHandle vi, Descriptor descriptor, int handle) {
    return vi == null || descriptor == null
        ? INVALID_PARAMETER
        : vi.sendQueue().post(descriptor, handle);
  }

  /**
   * Takes the oldest descriptor of the send queue if it has finished, without waiting. The
   * descriptor and its buffers are then the caller's again.
   *
   * @return {@code SUCCESS}; {@code NOT_DONE}; {@code DESCRIPTOR_ERROR} if the descriptor failed
   *     or, with no descriptor, if the queue is empty
   */
  public static ReturnCode sendDone(ViHandle vi, Out<Descriptor> descriptor) {
    return vi == null || descriptor == null ? INVALID_PARAMETER : vi.sendQueue().done(descriptor);
  }

  /**
   * As {@link #sendDone}, but waits for the oldest descriptor to finish.
   *
   * @return {@code SUCCESS}; {@code TIMEOUT}; {@code DESCRIPTOR_ERROR} as for {@code sendDone};
   *     {@code ERROR_RESOURCE} if the queue has a completion queue
   */
  public static ReturnCode sendWait(ViHandle vi, long timeout, Out<Descriptor> descriptor) {
    return vi == null || timeout < INFINITE || descriptor == null
        ? INVALID_PARAMETER
        : vi.sendQueue().await(timeout, descriptor);
  }

  /**
   * Asks for one call of the handler, with the next finished descriptor of the send queue. Does not
   * wait.
   *
   * @return {@code SUCCESS}; {@code ERROR_RESOURCE} if the queue has a completion queue
   */
  public static ReturnCode sendNotify(
      ViHandle vi, @Nullable Object context, DescriptorHandler handler) {
    return vi == null || handler == null
        ? INVALID_PARAMETER
        : vi.sendQueue().notifyOnce(context, handler);
  }

  /**
   * Queues a receive, also before the VI is connected. The handle is that of the descriptor's own
   * memory. The descriptor and its buffers belong to the library until it is done: when a message,
   * or an RDMA write with immediate data, has arrived, or the queue is flushed.
   *
   * @return {@code SUCCESS} once queued; {@code INVALID_PARAMETER} for an unknown handle; {@code
   *     ERROR_RESOURCE} if the queue is full. A fault in the descriptor shows later in its status.
   *     One that is misaligned or outside its region is not queued, and goes to the error handler.
   */
  public static ReturnCode postRecv(ViHandle vi, Descriptor descriptor, int handle) {
    return vi == null || descriptor == null
        ? INVALID_PARAMETER
        : vi.receiveQueue().post(descriptor, handle);
  }

  /** As {@link #sendDone}, for the receive queue. */
  public static ReturnCode recvDone(ViHandle vi, Out<Descriptor> descriptor) {
    return vi == null || descriptor == null
        ? INVALID_PARAMETER
        : vi.receiveQueue().done(descriptor);
  }

  /** As {@link #sendWait}, for the receive queue. */
  public static ReturnCode recvWait(ViHandle vi, long timeout, Out<Descriptor> descriptor) {
    return vi == null || timeout < INFINITE || descriptor == null
        ? INVALID_PARAMETER
        : vi.receiveQueue().await(timeout, descriptor);
  }

  /** As {@link #sendNotify}, for the receive queue. */
  public static ReturnCode recvNotify(
      ViHandle vi, @Nullable Object context, DescriptorHandler handler) {
    return vi == null || handler == null
        ? INVALID_PARAMETER
        : vi.receiveQueue().notifyOnce(context, handler);
  }

  /**
   * Creates a completion queue.
   *
   * @return {@code SUCCESS}; {@code ERROR_RESOURCE} at the limit of queues, or for a bad count,
   *     which is checked before the other arguments
   */
  public static ReturnCode createCq(NicHandle nic, int entries, Out<CqHandle> cq) {
    if (!CqHandle.isValidSize(entries)) {
      return ERROR_RESOURCE;
    }
    return nic == null || cq == null ? INVALID_PARAMETER : nic.createCq(entries, cq);
  }

  /**
   * Destroys a completion queue, and cancels its pending handlers.
   *
   * @return {@code SUCCESS}; {@code ERROR_RESOURCE} while a VI uses the queue
   */
  public static ReturnCode destroyCq(CqHandle cq) {
    return cq == null ? INVALID_PARAMETER : cq.destroy();
  }

  /**
   * Changes the capacity of a completion queue, keeping its entries.
   *
   * @return {@code SUCCESS}; {@code ERROR_RESOURCE} for a bad count, or one below the number of
   *     entries held
   */
  public static ReturnCode resizeCq(CqHandle cq, int entries) {
    return cq == null ? INVALID_PARAMETER : cq.resize(entries);
  }

  /**
   * Takes the oldest entry of a completion queue, without waiting. Then take its descriptor with
   * {@link #sendDone} or {@link #recvDone}.
   *
   * @return {@code SUCCESS}; {@code NOT_DONE} if the queue is empty
   */
  public static ReturnCode cqDone(CqHandle cq, Out<ViHandle> vi, Out<Boolean> isReceive) {
    return cq == null || vi == null || isReceive == null
        ? INVALID_PARAMETER
        : cq.done(vi, isReceive);
  }

  /**
   * As {@link #cqDone}, but waits for an entry.
   *
   * @return {@code SUCCESS}; {@code TIMEOUT}
   */
  public static ReturnCode cqWait(
      CqHandle cq, long timeout, Out<ViHandle> vi, Out<Boolean> isReceive) {
    return cq == null || timeout < INFINITE || vi == null || isReceive == null
        ? INVALID_PARAMETER
        : cq.await(timeout, vi, isReceive);
  }

  /**
   * Asks for one call of the handler, with the next entry, which may be queued already. Does not
   * wait.
   *
   * @return {@code SUCCESS}, or {@code INVALID_PARAMETER} as the class comment says
   */
  public static ReturnCode cqNotify(CqHandle cq, @Nullable Object context, CqHandler handler) {
    return cq == null || handler == null ? INVALID_PARAMETER : cq.notifyOnce(context, handler);
  }

  /**
   * Starts the name service. The file, if any, has lines of {@code NAME HOST[:PORT]...}.
   *
   * @return {@code SUCCESS}; {@code ERROR_NAMESERVICE} if the file cannot be read or is wrong
   */
  public static ReturnCode nsInit(NicHandle nic, @Nullable Path hostsFile) {
    return nic == null ? INVALID_PARAMETER : nic.startNames(hostsFile);
  }

  /**
   * Gives an address of a name in the hosts file, or of {@code HOST[:PORT]}. The port is this
   * handle's own unless given. May wait for the system's resolver.
   *
   * @return {@code SUCCESS}; {@code ERROR_NAMESERVICE} if the service is not running, or the name
   *     has no address at that index
   */
  public static ReturnCode nsGetHostByName(
      NicHandle nic, String name, Out<NetAddress> address, int index) {
    return nic == null || name == null || address == null || index < 0
        ? INVALID_PARAMETER
        : nic.withNames(names -> names.byName(name, index, address));
  }

  /**
   * Gives the name of an address, and its length even if the buffer is too small. May wait for the
   * system's resolver.
   *
   * @return {@code SUCCESS}; {@code INVALID_PARAMETER} if the buffer is too small; {@code
   *     ERROR_NAMESERVICE} if the service is not running or knows no name
   */
  public static ReturnCode nsGetHostByAddr(
      NicHandle nic, NetAddress address, char[] name, Out<Integer> length) {
    return nic == null || address == null || name == null || length == null
        ? INVALID_PARAMETER
        : nic.withNames(names -> names.byAddress(address, name, length));
  }

  /**
   * Ends the name service.
   *
   * @return {@code SUCCESS}; {@code ERROR_NAMESERVICE} if it is not running
   */
  public static ReturnCode nsShutdown(NicHandle nic) {
    return nic == null ? INVALID_PARAMETER : nic.stopNames();
  }
}
