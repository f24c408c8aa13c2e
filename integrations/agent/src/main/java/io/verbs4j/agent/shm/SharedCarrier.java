package io.verbs4j.agent.shm;

import io.verbs4j.agent.jdk.Jdk;
import io.verbs4j.agent.sockets.Carrier;
import io.verbs4j.agent.sockets.Connection;
import io.verbs4j.agent.sockets.Lane;
import io.verbs4j.linux.Bell;
import io.verbs4j.linux.Linux;
import io.verbs4j.linux.MemoryFile;
import io.verbs4j.linux.Pages;
import java.io.IOException;
import java.net.StandardSocketOptions;
import java.util.List;

/** A memory file with a {@link Ring} each way, and a bell for each ring. */
final class SharedCarrier implements Carrier {
  private final long mapping;
  private final RingInput input;
  private final RingOutput output;
  private final List<Bell> bells;
  private volatile boolean prepared;

  private SharedCarrier(long mapping, List<Bell> bells, int outgoing, int sendBuffer) {
    this.mapping = mapping;
    this.bells = bells;
    output = new RingOutput(new Ring(mapping, outgoing), bells.get(outgoing), sendBuffer);
    input = new RingInput(new Ring(mapping, 1 - outgoing), bells.get(1 - outgoing), output);
  }

  /**
   * Gives a connection a carrier, which takes the bells out of the list.
   *
   * @param bells this end of the client's direction, and of the server's
   */
  static void install(Connection connection, MemoryFile file, List<Bell> bells, boolean client)
      throws IOException {
    connection.withSocket(socket -> {
      int sendBuffer = (int) Jdk.option(socket, StandardSocketOptions.SO_SNDBUF);
      int receiveBuffer = (int) Jdk.option(socket, StandardSocketOptions.SO_RCVBUF);
      long mapping = Pages.map(file, Ring.FILE_BYTES, Linux.pageSize(), true);
      SharedCarrier carrier;
      try {
        Pages.refuseHuge(mapping, Ring.FILE_BYTES);
        carrier = new SharedCarrier(mapping, List.copyOf(bells), client ? 0 : 1, sendBuffer);
        connection.install(carrier);
      } catch (Throwable e) {
        Pages.unmap(mapping, Ring.FILE_BYTES);
        throw e;
      }
      bells.clear();
      connection.prepareSelectors();
      carrier.prepared = true;
      carrier.input.open(receiveBuffer);
      connection.dropMarkers();
      return carrier;
    });
  }

  @Override
  public String path() {
    return "shm";
  }

  @Override
  public Lane input() {
    return input;
  }

  @Override
  public Lane output() {
    return output;
  }

  @Override
  public long inputStart() {
    return input.start();
  }

  @Override
  public boolean announce(long tcpBytes) {
    return prepared && output.announce(tcpBytes);
  }

  @Override
  public void stopReading() {
    if (input.markGone()) {
      bells.get(0).ring();
      bells.get(1).ring();
    }
  }

  @Override
  public void close() {
    output.close();
    bells.get(0).close();
    bells.get(1).close();
    Pages.unmap(mapping, Ring.FILE_BYTES);
  }
}
