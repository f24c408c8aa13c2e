package io.verbs4j.soak.layers;

import io.verbs4j.DeviceOptions;
import io.verbs4j.support.HostPort;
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
import io.verbs4j.via.ViState;
import io.verbs4j.via.Vip;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.Objects;
import java.util.function.Function;

/** Sends on a VI with reliable delivery. One NIC handle serves all sessions. */
final class ViaCarrier implements Carrier {
  private static final String SERVICE = "soak";
  private static final int DESCRIPTOR_BYTES = 64;
  private static final int SLOT_BYTES = DESCRIPTOR_BYTES + MESSAGE_BYTES;

  private final MemorySegment memory =
      Arena.ofAuto().allocate((MOST_MESSAGES + 1L) * SLOT_BYTES, Descriptor.ALIGNMENT);
  private final Out<Descriptor> done = new Out<>();
  private final NicHandle nic;
  private final NetAddress local;
  private final ProtectionTag tag;
  private final int handle;

  ViaCarrier(DeviceOptions devices, InetAddress host) {
    String device = Objects.requireNonNullElse(devices.device(), devices.providers().getFirst());
    nic =
        result(
            out -> Vip.openNic(device + "@" + HostPort.text(new InetSocketAddress(host, 0)), out));
    local = ViaCarrier.<NicAttributes>result(out -> Vip.queryNic(nic, out)).localNicAddress();
    check(Vip.nsInit(nic, null));
    tag = result(out -> Vip.createPtag(nic, out));
    handle =
        ViaCarrier.<Integer>result(
            out -> Vip.registerMem(nic, memory, new MemAttributes(tag, false, false), out));
  }

  @Override
  public Listener listen() {
    return new Listener() {
      @Override
      public int port() {
        return HostPort.parse(local.toString()).port().orElseThrow();
      }

      @Override
      public Receiver accept() throws Exception {
        return acceptOne();
      }
    };
  }

  @Override
  public Sender connect(InetSocketAddress to) throws InterruptedException {
    ViHandle vi = newVi();
    NetAddress server =
        ViaCarrier.<NetAddress>result(out -> Vip.nsGetHostByName(nic, HostPort.text(to), out, 0))
            .withDiscriminator(SERVICE);
    ReturnCode code = ReturnCode.NO_MATCH;
    for (int tries = 0; code == ReturnCode.NO_MATCH && tries < 1000; tries++) {
      Thread.sleep(tries == 0 ? 0 : 10);
      code = Vip.connectRequest(vi, local, server, Vip.INFINITE, new Out<>());
    }
    check(code);
    return new Sender() {

      @Override
      public void send(byte[] message) throws Exception {
        payload(0).copyFrom(MemorySegment.ofArray(message));
        check(Vip.postSend(vi, descriptor(0).length(MESSAGE_BYTES), handle));
        check(Vip.sendWait(vi, Vip.INFINITE, done));
      }

      @Override
      public void close() throws Exception {
        // VIPL tells of an earlier loss by the state, which disconnecting resets.
        ViState state = result(out -> Vip.queryVi(vi, out, new Out<>(), new Out<>(), new Out<>()));
        check(end(vi));
        if (state != ViState.CONNECTED) {
          throw new IOException("the VI was in state " + state);
        }
      }
    };
  }

  private Receiver acceptOne() {
    ViHandle vi = newVi();
    for (int slot = 0; slot <= MOST_MESSAGES; slot++) {
      check(Vip.postRecv(vi, descriptor(slot), handle));
    }
    ConnHandle request =
        result(out ->
            Vip.connectWait(
                nic,
                local.withDiscriminator(SERVICE),
                Vip.INFINITE,
                new Out<>(),
                new Out<>(),
                out));
    check(Vip.connectAccept(request, vi));
    return new Receiver() {
      private int next;

      @Override
      public boolean receive(byte[] message) throws Exception {
        if (Vip.recvWait(vi, Vip.INFINITE, done) != ReturnCode.SUCCESS) {
          return false;
        }
        MemorySegment.ofArray(message).copyFrom(payload(next++));
        return true;
      }

      @Override
      public void close() throws Exception {
        check(end(vi));
      }
    };
  }

  private ViHandle newVi() {
    var attributes =
        new ViAttributes(Reliability.RELIABLE_DELIVERY, MESSAGE_BYTES, 0, tag, false, false);
    return result(out -> Vip.createVi(nic, attributes, null, null, out));
  }

  /** Returns what disconnecting did. */
  private ReturnCode end(ViHandle vi) {
    ReturnCode code = Vip.disconnect(vi);
    for (int i = 0; i <= MOST_MESSAGES; i++) {
      Vip.sendDone(vi, done);
      Vip.recvDone(vi, done);
    }
    check(Vip.destroyVi(vi));
    return code;
  }

  private Descriptor descriptor(int slot) {
    return Descriptor.at(memory, (long) slot * SLOT_BYTES)
        .segCount(1)
        .dataSegment(0, payload(slot).address(), handle, MESSAGE_BYTES);
  }

  private MemorySegment payload(int slot) {
    return memory.asSlice((long) slot * SLOT_BYTES + DESCRIPTOR_BYTES, MESSAGE_BYTES);
  }

  private static <T> T result(Function<Out<T>, ReturnCode> call) {
    Out<T> out = new Out<>();
    check(call.apply(out));
    return out.get();
  }

  private static void check(ReturnCode code) {
    if (code != ReturnCode.SUCCESS) {
      throw new IllegalStateException(code.name());
    }
  }
}
