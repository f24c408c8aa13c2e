package io.verbs4j.roce.io;

import io.verbs4j.Gid;
import io.verbs4j.linux.IncomingDatagrams;
import io.verbs4j.roce.engine.AddressedMessage;
import io.verbs4j.roce.engine.Counter;
import io.verbs4j.roce.wire.Envelope;
import io.verbs4j.roce.wire.InvariantCrc;
import io.verbs4j.roce.wire.ManagerMessage;
import io.verbs4j.roce.wire.Packet;
import io.verbs4j.spi.HeldLock;
import java.lang.foreign.MemorySegment;
import java.util.SplittableRandom;
import org.jspecify.annotations.Nullable;

/**
 * Checks the datagrams that a socket has received, and takes each to its queue pair. Packets in a
 * row for one queue pair are a <em>visit</em>, which has one lock and one answer. A poller never
 * takes a second queue lock: it leaves a copy instead. For one thread at a time.
 */
final class PacketDispatcher {
  private final LocalPort localPort;
  private final Gid bound;
  private final @Nullable RoceEndpoint member;
  private final IncomingDatagrams datagrams;
  private final MemorySegment memory;
  private final InvariantCrc crc;
  private final Packet packet = new Packet();
  private final SplittableRandom random = new SplittableRandom();
  private @Nullable RoceEndpoint reader;
  private @Nullable RoceEndpoint visited;
  private @Nullable HeldLock held;
  private boolean direct;
  private boolean servedSleeper;
  private long now;

  PacketDispatcher(
      LocalPort localPort, Gid bound, @Nullable RoceEndpoint member, IncomingDatagrams datagrams) {
    this.localPort = localPort;
    this.bound = bound;
    this.member = member;
    this.datagrams = datagrams;
    memory = datagrams.memory();
    crc = new InvariantCrc(memory);
    packet.envelope().setDestination(bound, localPort.port);
  }

  /** Whether the last packets were for a queue pair that no thread polls. */
  boolean servedSleeper() {
    return servedSleeper;
  }

  /**
   * Delivers what was received, and tells whether that was anything.
   *
   * @param poller the queue pair whose lock is held; null on a reactor
   */
  boolean sort(int runs, @Nullable RoceEndpoint poller) {
    servedSleeper = false;
    if (runs == 0) {
      return false;
    }
    reader = poller;
    now = System.nanoTime();
    try {
      for (int run = 0; run < runs; run++) {
        sortRun(run);
      }
    } finally {
      endVisit();
      reader = null;
    }
    return true;
  }

  private void sortRun(int run) {
    Envelope envelope = packet.envelope();
    envelope.sourceHigh = datagrams.sourceHigh(run);
    envelope.sourceLow = datagrams.sourceLow(run);
    envelope.sourcePort = datagrams.sourcePort(run);
    envelope.trafficClass = datagrams.trafficClass(run);
    envelope.hopLimit = datagrams.hopLimit(run);
    int step = datagrams.datagramLength(run);
    int offset = datagrams.offset(run);
    int end = offset + datagrams.length(run);
    int position = 0;
    do {
      Counter fault = take(position++, offset, Math.min(step, end - offset));
      if (fault != null) {
        localPort.keeper().count(fault);
      }
      offset += step;
    } while (offset < end);
  }

  private @Nullable Counter take(int position, int offset, int length) {
    double loss = localPort.keeper().options().loss();
    if (loss > 0 && random.nextDouble() < loss) {
      return Counter.DROPPED_ON_PURPOSE;
    }
    if (!packet.parse(memory, offset, length)) {
      return Counter.DROPPED_MALFORMED;
    }
    if (!crc.verify(packet.envelope(), position, offset, length)) {
      if (isForManager()) {
        takeIfTranslated();
      }
      return Counter.DROPPED_CORRUPT;
    }
    if (isForManager()) {
      return takeManagerMessage();
    }
    RoceEndpoint to = recipient();
    if (to == null) {
      return Counter.DROPPED_NO_QUEUE_PAIR;
    }
    if (to != visited) {
      beginVisit(to);
    }
    if (direct) {
      to.receive(packet, now);
    } else {
      to.handOver(packet);
    }
    return null;
  }

  private @Nullable RoceEndpoint recipient() {
    if (member != null) {
      return packet.destination == Packet.MULTICAST ? member : null;
    }
    if (visited != null && visited.number() == packet.destination) {
      return visited;
    }
    if (reader != null && reader.number() == packet.destination) {
      return reader;
    }
    RoceEndpoint named = RoceDevice.endpointOf(packet.destination);
    return named != null && named.isReachableAt(bound) ? named : null;
  }

  private boolean isForManager() {
    return member == null && packet.destination == ManagerMessage.QUEUE_PAIR;
  }

  /** Lets the manager tell a caller that NAT is in the way, since nothing else would. */
  private void takeIfTranslated() {
    ManagerMessage message = ManagerMessage.in(packet);
    if (message != null) {
      Gid from = packet.envelope().source();
      AddressedMessage addressed = new AddressedMessage(from, bound, message, true);
      if (addressed.showsTranslation()) {
        servedSleeper = true;
        ManagerDriver.route(addressed, localPort);
      }
    }
  }

  private @Nullable Counter takeManagerMessage() {
    ManagerMessage message = ManagerMessage.in(packet);
    if (message == null) {
      return Counter.DROPPED_MALFORMED;
    }
    servedSleeper = true;
    Gid from = packet.envelope().source();
    ManagerDriver.route(new AddressedMessage(from, bound, message), localPort);
    return null;
  }

  private void beginVisit(RoceEndpoint to) {
    endVisit();
    if (reader == null) {
      held = to.queues().lock().acquire();
    }
    direct = reader == null || to.queues().lock().isMergedWith(reader.queues().lock());
    visited = to;
    if (direct) {
      to.takeHandedOver(now);
    }
  }

  private void endVisit() {
    RoceEndpoint left = visited;
    HeldLock lock = held;
    visited = null;
    held = null;
    if (left == null) {
      return;
    }
    if (lock != null) {
      lock.release();
      // Serve only a parked queue pair; otherwise its pollers answer. Serving an awake one would
      // mistake a thread in a long poll for one that has left.
      if (left.isParked()) {
        left.serve();
      }
      servedSleeper |= left.isParked();
    } else if (!direct) {
      left.progressAgain();
      servedSleeper |= left.isParked();
    } else if (left != reader) {
      left.answer(now);
    }
  }
}
