package io.verbs4j.agent.jdk;

import java.lang.classfile.ClassBuilder;
import java.lang.classfile.ClassElement;
import java.lang.classfile.ClassFile;
import java.lang.classfile.ClassModel;
import java.lang.classfile.CodeBuilder;
import java.lang.classfile.CodeElement;
import java.lang.classfile.CodeTransform;
import java.lang.classfile.Label;
import java.lang.classfile.MethodModel;
import java.lang.classfile.MethodTransform;
import java.lang.classfile.Opcode;
import java.lang.classfile.instruction.InvokeInstruction;
import java.lang.constant.ConstantDescs;
import java.lang.constant.MethodTypeDesc;
import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.lang.instrument.UnmodifiableClassException;
import java.lang.invoke.MethodHandles;
import java.lang.reflect.Method;
import java.security.ProtectionDomain;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Applies every {@link Patch}, or none. It stays installed, so that our patches survive when
 * another agent retransforms the classes.
 */
public final class Patcher implements ClassFileTransformer {
  private final Map<String, Method> hooks = new HashMap<>();
  private final Map<Class<?>, List<Patch>> patches = new HashMap<>();
  private final Set<Class<?>> patched = ConcurrentHashMap.newKeySet();
  private volatile String problem = "the JVM did not offer its socket classes";

  Patcher(Class<?> hookClass) throws ClassNotFoundException {
    for (Method method : hookClass.getDeclaredMethods()) {
      hooks.put(method.getName(), method);
    }
    hooks.keySet().retainAll(Patch.KNOWN.stream().map(Patch::hook).toList());
    for (Patch patch : Patch.KNOWN) {
      patches.computeIfAbsent(JdkAccess.nio(patch.type()), _ -> new ArrayList<>()).add(patch);
    }
  }

  /**
   * Patches the JDK to call a class's static methods. Returns why that is impossible, or null on
   * success.
   */
  public static @Nullable String divertTo(Class<?> hookClass, Instrumentation instrumentation) {
    String problem;
    try {
      MethodHandles.lookup().ensureInitialized(Jdk.class);
      Patcher patcher = new Patcher(hookClass);
      Bridge.define(patcher.hooks.values());
      Class<?>[] classes = patcher.patches.keySet().toArray(new Class<?>[0]);
      instrumentation.addTransformer(patcher, true);
      instrumentation.retransformClasses(classes);
      if (patcher.patched.size() == classes.length) {
        return null;
      }
      instrumentation.removeTransformer(patcher);
      instrumentation.retransformClasses(classes);
      problem = patcher.problem;
    } catch (ReflectiveOperationException | UnmodifiableClassException | LinkageError e) {
      problem = Objects.requireNonNullElse(e.getCause(), e).toString();
    }
    return "it does not know this JDK's internals: " + problem;
  }

  @Override
  public byte @Nullable [] transform(
      @Nullable ClassLoader loader,
      @Nullable String name,
      @Nullable Class<?> loaded,
      @Nullable ProtectionDomain domain,
      byte[] bytes) {
    if (loaded == null || !patches.containsKey(loaded)) {
      return null;
    }
    try {
      byte[] changed = apply(Objects.requireNonNull(patches.get(loaded)), bytes);
      patched.add(loaded);
      return changed;
    } catch (RuntimeException e) {
      problem = String.valueOf(e.getMessage());
      return null;
    }
  }

  private byte[] apply(List<Patch> all, byte[] bytes) {
    ClassModel model = ClassFile.of().parse(bytes);
    for (Patch patch : all) {
      int places = 0;
      for (MethodModel method : model.methods()) {
        places += places(patch, method);
      }
      if (places != patch.places()) {
        throw new IllegalStateException(
            "%s has %s places for %s, not %s"
                .formatted(patch.type(), places, patch.hook(), patch.places()));
      }
    }
    return ClassFile.of().transformClass(model, (type, part) -> apply(all, type, part));
  }

  private void apply(List<Patch> all, ClassBuilder type, ClassElement part) {
    List<Patch> here = new ArrayList<>();
    for (Patch patch : all) {
      if (part instanceof MethodModel method && places(patch, method) > 0) {
        here.add(patch);
      }
    }
    if (here.isEmpty()) {
      type.with(part);
    } else {
      type.transformMethod((MethodModel) part, MethodTransform.transformingCode(new Change(here)));
    }
  }

  private int places(Patch patch, MethodModel method) {
    if (method.code().isEmpty()
        || (patch.method() != null && !method.methodName().equalsString(patch.method()))) {
      return 0;
    }
    if (patch.call() == null) {
      return method.methodTypeSymbol().equals(typeOf(patch)) ? 1 : 0;
    }
    int places = 0;
    for (CodeElement step : method.code().get()) {
      places += isDiverted(patch, step) ? 1 : 0;
    }
    return places;
  }

  private boolean isDiverted(Patch patch, CodeElement step) {
    return step instanceof InvokeInstruction call
        && call.opcode() == Opcode.INVOKESTATIC
        && (call.owner().asSymbol().displayName() + "." + call.name().stringValue())
            .equals(patch.call())
        && call.typeSymbol().equals(typeOf(patch));
  }

  private MethodTypeDesc typeOf(Patch patch) {
    return Bridge.typeOf(Objects.requireNonNull(hooks.get(patch.hook())));
  }

  private final class Change implements CodeTransform {
    private final List<Patch> here;

    Change(List<Patch> here) {
      this.here = here;
    }

    @Override
    public void atStart(CodeBuilder code) {
      for (Patch patch : here) {
        if (patch.call() == null) {
          callFirst(patch, code);
        }
      }
    }

    @Override
    public void accept(CodeBuilder code, CodeElement step) {
      for (Patch patch : here) {
        if (isDiverted(patch, step)) {
          code.invokestatic(Bridge.NAME, patch.hook(), typeOf(patch));
          return;
        }
      }
      code.with(step);
    }

    private void callFirst(Patch patch, CodeBuilder code) {
      MethodTypeDesc type = typeOf(patch);
      Bridge.loadArguments(code, type);
      code.invokestatic(Bridge.NAME, patch.hook(), type);
      if (type.returnType().equals(ConstantDescs.CD_int)) {
        Label goOn = code.newLabel();
        code.dup().loadConstant(Jdk.GO_ON).if_icmpeq(goOn).ireturn().labelBinding(goOn).pop();
      }
    }
  }
}
