package io.verbs4j.agent.jdk;

import static java.lang.classfile.ClassFile.ACC_STATIC;
import static java.lang.constant.ConstantDescs.CD_MethodHandle;

import java.lang.classfile.Annotation;
import java.lang.classfile.ClassBuilder;
import java.lang.classfile.ClassFile;
import java.lang.classfile.CodeBuilder;
import java.lang.classfile.TypeKind;
import java.lang.classfile.attribute.RuntimeVisibleAnnotationsAttribute;
import java.lang.constant.ClassDesc;
import java.lang.constant.MethodTypeDesc;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.util.Collection;

/**
 * The class through which the JDK reaches the hooks, which its class loader cannot see. For each it
 * has a static method of the same name, and a handle that the JIT takes as a constant.
 */
final class Bridge {
  static final ClassDesc NAME = ClassDesc.of("sun.nio.ch.Verbs4jAgent");

  private static final Annotation STABLE =
      Annotation.of(ClassDesc.of("jdk.internal.vm.annotation.Stable"));

  private Bridge() {}

  static void define(Collection<Method> hooks) throws ReflectiveOperationException {
    byte[] bytes =
        ClassFile.of().build(NAME, type -> hooks.forEach(hook -> add(type.withFlags(0), hook)));
    Class<?> bridge = JdkAccess.inside(JdkAccess.nio("Net")).defineClass(bytes);
    for (Method hook : hooks) {
      Field handle = bridge.getDeclaredField(hook.getName());
      handle.setAccessible(true);
      handle.set(null, MethodHandles.lookup().unreflect(hook));
    }
  }

  static MethodTypeDesc typeOf(Method hook) {
    return MethodType.methodType(hook.getReturnType(), hook.getParameterTypes())
        .describeConstable()
        .orElseThrow();
  }

  /** Pushes the arguments of the method that is being built. */
  static void loadArguments(CodeBuilder code, MethodTypeDesc type) {
    for (int i = 0; i < type.parameterCount(); i++) {
      code.loadLocal(TypeKind.from(type.parameterType(i)), code.parameterSlot(i));
    }
  }

  private static void add(ClassBuilder bridge, Method hook) {
    MethodTypeDesc type = typeOf(hook);
    bridge.withField(
        hook.getName(),
        CD_MethodHandle,
        field -> field.withFlags(ACC_STATIC).with(RuntimeVisibleAnnotationsAttribute.of(STABLE)));
    bridge.withMethodBody(
        hook.getName(),
        type,
        ACC_STATIC,
        code -> {
          code.getstatic(NAME, hook.getName(), CD_MethodHandle);
          loadArguments(code, type);
          code.invokevirtual(CD_MethodHandle, "invokeExact", type);
          code.return_(TypeKind.from(type.returnType()));
        });
  }
}
