package io.verbs4j.benchmarks.ends;

import static io.verbs4j.via.ReturnCode.NOT_DONE;
import static io.verbs4j.via.ReturnCode.NO_MATCH;
import static io.verbs4j.via.ReturnCode.SUCCESS;

import io.verbs4j.via.ConnHandle;
import io.verbs4j.via.Descriptor;
import io.verbs4j.via.MemAttributes;
import io.verbs4j.via.NetAddress;
import io.verbs4j.via.NicAttributes;
import io.verbs4j.via.NicHandle;
import io.verbs4j.via.Out;
import io.verbs4j.via.ProtectionTag;
import io.verbs4j.via.Reliability;
import io.verbs4j.via.ReturnCode;
import io.verbs4j.via.ViAttributes;
import io.verbs4j.via.ViHandle;
import io.verbs4j.via.Vip;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.function.Function;

/** VIPL, polled. It keeps two receives posted, and replaces one while the reply is on its way. */
public final class ViaEnd extends End {
  private static final int BYTES = 8;
  private static final String SERVICE = "latency";
  private static final long TIMEOUT_MILLIS = Setup.TIMEOUT.toMillis();

  private final NicHandle nic;
  private final NetAddress local;
  private final ViHandle vi;
  private final Out<Descriptor> received = new Out<>();
  private final Out<Descriptor> sent = new Out<>();
  private final int handle;
  private Descriptor send;
  private Descriptor lastSend;
  private boolean hasSent;

  private ViaEnd() {
    nic = result(out -> Vip.openNic(Setup.text("PROVIDER") + "@127.0.0.1", out));
    NicAttributes limits = result(out -> Vip.queryNic(nic, out));
    local = limits.localNicAddress().withDiscriminator(SERVICE);
    ProtectionTag tag = result(out -> Vip.createPtag(nic, out));
    ViAttributes attributes =
        new ViAttributes(Reliability.RELIABLE_DELIVERY, BYTES, 0, tag, false, false);
    vi = result(out -> Vip.createVi(nic, attributes, null, null, out));
    MemorySegment memory = Arena.ofAuto().allocate(512, Descriptor.ALIGNMENT);
    handle =
        ViaEnd.<Integer>result(
            out -> Vip.registerMem(nic, memory, new MemAttributes(tag, false, false), out));
    send = descriptor(memory, 0);
    lastSend = descriptor(memory, 128);
    check(Vip.postRecv(vi, descriptor(memory, 256), handle));
    check(Vip.postRecv(vi, descriptor(memory, 384), handle));
  }

  /** Serves one connection. */
  public static void main(String[] args) throws Exception {
    if (Setup.SIZE != BYTES) {
      throw new IllegalArgumentException("the VIPL end sends only 8 bytes");
    }
    ViaEnd end = new ViaEnd();
    if (Setup.CLIENT) {
      end.connect();
    } else {
      end.accept();
    }
    Host.serve(end);
  }

  private void accept() {
    byte[] host = local.hostAddress();
    Setup.answer((int) ByteBuffer.wrap(host).getChar(host.length - Character.BYTES));
    Out<ConnHandle> request = new Out<>();
    check(Vip.connectWait(nic, local, TIMEOUT_MILLIS, new Out<>(), new Out<>(), request));
    check(Vip.connectAccept(request.get(), vi));
  }

  private void connect() {
    Out<NetAddress> host = new Out<>();
    check(Vip.nsInit(nic, null));
    check(Vip.nsGetHostByName(nic, "127.0.0.1:" + Setup.address().getPort(), host, 0));
    NetAddress server = host.get().withDiscriminator(SERVICE);
    ReturnCode code;
    do {
      code = Vip.connectRequest(vi, local, server, TIMEOUT_MILLIS, new Out<>());
    } while (code == NO_MATCH);
    check(code);
  }

  private Descriptor descriptor(MemorySegment memory, long offset) {
    return Descriptor.at(memory, offset)
        .segCount(1)
        .length(BYTES)
        .dataSegment(0, memory.address() + offset + 64, handle, BYTES);
  }

  @Override
  void send(int size) {
    Descriptor next = send;
    check(Vip.postSend(vi, next, handle));
    if (!received.isNull()) {
      check(Vip.postRecv(vi, received.get(), handle));
    }
    if (hasSent) {
      ReturnCode code;
      do {
        code = Vip.sendDone(vi, sent);
      } while (code == NOT_DONE);
      check(code);
    }
    hasSent = true;
    send = lastSend;
    lastSend = next;
  }

  @Override
  void receive(int size) {
    ReturnCode code;
    do {
      code = Vip.recvDone(vi, received);
    } while (code == NOT_DONE);
    check(code);
  }

  private static <T> T result(Function<Out<T>, ReturnCode> call) {
    Out<T> out = new Out<>();
    check(call.apply(out));
    return out.get();
  }

  private static void check(ReturnCode code) {
    if (code != SUCCESS) {
      throw new IllegalStateException("a VIPL call gave " + code);
    }
  }
}
