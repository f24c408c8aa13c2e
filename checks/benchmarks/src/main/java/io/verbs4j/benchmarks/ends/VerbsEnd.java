package io.verbs4j.benchmarks.ends;

import io.verbs4j.Access;
import io.verbs4j.Completion;
import io.verbs4j.CompletionHandler;
import io.verbs4j.CompletionQueue;
import io.verbs4j.CompletionQueueBuilder;
import io.verbs4j.ConnectionOptions;
import io.verbs4j.ConnectionRequest;
import io.verbs4j.Device;
import io.verbs4j.Listener;
import io.verbs4j.MemoryRegion;
import io.verbs4j.ProtectionDomain;
import io.verbs4j.QueuePair;
import io.verbs4j.Rdma;
import io.verbs4j.RdmaException;
import io.verbs4j.RemoteRegion;
import io.verbs4j.SendBatch;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;

/**
 * Verbs through the public API. With no setting it is the plain program: a default queue, ordinary
 * memory, every send signalled, and each receive replaced from the handler.
 */
public final class VerbsEnd extends End implements CompletionHandler {
  private static final boolean SINGLE_THREADED = Setup.flag("SINGLE_THREADED");
  private static final boolean BLOCKS = Setup.flag("BLOCKS");
  private static final boolean WRITES = Setup.text("OPERATION").equals("WRITE");
  private static final boolean READS = Setup.text("OPERATION").equals("READ");
  private static final boolean READABLE = READS || Setup.flag("READABLE");
  private static final int BATCH = Math.max(1, Setup.number("BATCH"));
  private static final int DEPTH = 512;
  private static final int POLL = 16;
  private static final long SEND = 0;
  private static final long RECEIVE = 1;
  private static final long ONE_SIDED = 2;

  private final CompletionQueue queue;
  private final MemoryRegion source;
  private final MemoryRegion target;
  private final QueuePair pair;
  private final SendBatch batch;
  private RemoteRegion remote = new RemoteRegion(0, 0, 0);
  private long arrived;
  private long claimed;
  private long oneSidedOutstanding;

  private VerbsEnd(Device device) throws RdmaException {
    CompletionQueueBuilder builder = device.completionQueue(4 * DEPTH);
    queue = (SINGLE_THREADED ? builder.singleThreaded() : builder).build();
    ProtectionDomain domain = device.newProtectionDomain();
    source = allocate(domain, READABLE ? Access.REMOTE_READ : Access.LOCAL_WRITE);
    Access oneSided = WRITES ? Access.REMOTE_WRITE : Access.READ_SINK;
    target = allocate(domain, WRITES || READS ? oneSided : Access.LOCAL_WRITE);
    pair = domain.queuePair().completions(queue).depth(DEPTH).build();
    batch = pair.newSendBatch(BATCH);
    for (int i = 0; i < DEPTH; i++) {
      postReceive(pair);
    }
  }

  /** Serves {@code THREADS} connections of one device, and keeps {@code IDLE} more. */
  public static void main(String[] args) throws Exception {
    List<VerbsEnd> ends = new ArrayList<>();
    String remark = "";
    if (Setup.CLIENT) {
      Device device = Rdma.deviceFor(Setup.address(), Setup.devices());
      while (ends.size() < Setup.number("THREADS")) {
        ends.add(connect(device, Setup.address()));
      }
      if (Setup.flag("IDLE")) {
        remark = IdlePairs.connect(ends.getFirst(), Setup.number("IDLE"));
      }
    } else {
      Listener listener = Rdma.listen(Setup.address(), Setup.devices());
      Setup.answer(listener.address().getPort());
      while (ends.size() < Setup.number("THREADS")) {
        ends.add(accept(listener));
      }
      IdlePairs.accept(ends.getFirst(), Setup.number("IDLE"), listener);
    }
    Host.serve(ends, remark);
  }

  static VerbsEnd connect(Device device, InetSocketAddress server)
      throws IOException, InterruptedException {
    VerbsEnd end = new VerbsEnd(device);
    end.remote = RemoteRegion.decode(end.pair.connect(server, Setup.TIMEOUT).privateData());
    return end;
  }

  static VerbsEnd accept(Listener listener) throws IOException, InterruptedException {
    ConnectionRequest request = listener.take(Setup.TIMEOUT);
    VerbsEnd end = new VerbsEnd(request.device());
    RemoteRegion offer = WRITES ? end.target.remote() : READS ? end.source.remote() : end.remote;
    request.accept(
        end.pair, ConnectionOptions.DEFAULT.withPrivateData(offer.encode()), Setup.TIMEOUT);
    return end;
  }

  /** Untouched memory is one shared page of zeros, which would flatter a copy. */
  private static MemoryRegion allocate(ProtectionDomain domain, Access right) throws RdmaException {
    MemoryRegion region = domain.allocate(Setup.SIZE, Access.LOCAL_WRITE, right);
    region.segment().fill((byte) 0x5A);
    return region;
  }

  /** One more queue pair on this end's completion queue, with a receive posted. */
  QueuePair newIdlePair() throws RdmaException {
    QueuePair idle = pair.domain().queuePair().completions(queue).depth(POLL).build();
    postReceive(idle);
    return idle;
  }

  @Override
  public void onCompletion(Completion completion) {
    if (!completion.isSuccess()) {
      throw new IllegalStateException(
          "a request ended with " + completion.status(), pair.failure());
    }
    long id = completion.id();
    if (id == RECEIVE) {
      arrived++;
      postReceive(pair);
    } else if (id == ONE_SIDED) {
      oneSidedOutstanding--;
    }
  }

  @Override
  void send(int size) throws InterruptedException {
    while (!pair.tryPostSend(SEND, source, 0, size)) {
      take(STREAM_POLL);
    }
  }

  @Override
  void receive(int size) throws InterruptedException {
    claimed++;
    while (arrived < claimed) {
      take(POLL);
    }
  }

  @Override
  void produce(int size, int count) throws Exception {
    if (WRITES || READS) {
      oneSided(size, count);
    } else if (BATCH == 1) {
      super.produce(size, count);
    } else {
      for (int left = count; left > 0; left -= BATCH) {
        sendBatch(size, Math.min(left, BATCH));
      }
    }
  }

  @Override
  void consume(int size, int count) throws InterruptedException {
    claimed += WRITES || READS ? 0 : count;
    while (arrived < claimed) {
      hangBackAfter(take(STREAM_POLL));
    }
  }

  private void sendBatch(int size, int count) throws InterruptedException {
    for (int i = 0; i < count; i++) {
      batch.send(SEND).buffer(source, 0, size);
    }
    while (!batch.tryPost()) {
      take(STREAM_POLL);
    }
  }

  private void oneSided(int size, int count) throws InterruptedException {
    oneSidedOutstanding += count;
    for (int i = 0; i < count; i++) {
      while (!(WRITES
          ? pair.tryPostWrite(ONE_SIDED, source, 0, size, remote, 0)
          : pair.tryPostRead(ONE_SIDED, target, 0, size, remote, 0))) {
        take(STREAM_POLL);
      }
    }
    while (oneSidedOutstanding > 0) {
      take(STREAM_POLL);
    }
  }

  private int take(int most) throws InterruptedException {
    return BLOCKS ? queue.await(this, most, Setup.TIMEOUT) : queue.poll(this, most);
  }

  private void postReceive(QueuePair on) {
    on.postReceive(RECEIVE, target, 0, Setup.SIZE);
  }
}
