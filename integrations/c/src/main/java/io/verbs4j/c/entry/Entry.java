package io.verbs4j.c.entry;

import static io.verbs4j.linux.Errno.ENOMEM;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.verbs4j.c.bridge.CObject;
import io.verbs4j.c.bridge.Convention;
import io.verbs4j.c.bridge.EventThread;
import io.verbs4j.c.bridge.Explanations;
import io.verbs4j.c.bridge.Results;
import io.verbs4j.c.bridge.RunOptions;
import io.verbs4j.c.bridge.Verb;
import io.verbs4j.c.verbs.Adapters;
import io.verbs4j.c.verbs.Cq;
import io.verbs4j.c.verbs.Qp;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;

/** The one way in from C. Nothing is thrown out of it, since that would end the process. */
final class Entry {
  private static final Verb[] VERBS = Verb.values();

  private Entry() {}

  /** Called through JNI with the C part's functions. Returns the address of {@link #call}. */
  @SuppressWarnings("restricted")
  static long start(long functions) throws ReflectiveOperationException {
    Verb.locate(functions);
    RunOptions options = RunOptions.inherited();
    Adapters.choose(options);
    if (options.explains()) {
      Explanations.turnOn();
    }
    FunctionDescriptor shape =
        FunctionDescriptor.of(
            JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG);
    MethodHandle target =
        MethodHandles.lookup().findStatic(Entry.class, "call", shape.toMethodType());
    return Linker.nativeLinker().upcallStub(target, shape, Arena.global()).address();
  }

  static long call(long a, long b, long c, long d, long e, long f, long number) {
    try {
      if (number == Verb.POLL_CQ.number()) {
        return Cq.at(a).poll((int) b, c);
      } else if (number == Verb.POST_SEND.number()) {
        return Qp.at(a).postSends(b, c);
      } else if (number == Verb.POST_RECV.number()) {
        return Qp.at(a).postReceives(b, c);
      } else if (number == Verb.EXIT) {
        return exit();
      }
      return DataCalls.call(verb(number), (number & Verb.AGAIN) != 0, a, b, c, d, e, f);
    } catch (Throwable failure) {
      return failed(number, failure);
    }
  }

  private static long exit() {
    synchronized (CObject.LOCK) {
      Adapters.closeAll();
    }
    return 0;
  }

  private static Verb verb(long number) {
    return VERBS[(int) number & ~Verb.AGAIN];
  }

  private static boolean isPost(long number) {
    return number != Verb.EXIT
        && (verb(number).convention() == Convention.POST || verb(number) == Verb.WR_COMPLETE);
  }

  private static long failed(long number, Throwable failure) {
    try {
      // At exit we close the devices under the program's other threads. A NIC would still be open,
      // so their calls must not fail.
      if (EventThread.isStopped() && (isPost(number) || number == Verb.REQ_NOTIFY_CQ.number())) {
        return 0;
      }
      Explanations.give(number == Verb.EXIT ? "exit" : verb(number).symbol(), failure);
      return -Results.errno(failure);
    } catch (Throwable _) {
      return -ENOMEM;
    }
  }
}
