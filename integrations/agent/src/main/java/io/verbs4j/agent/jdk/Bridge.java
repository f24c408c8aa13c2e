package io.verbs4j.agent.jdk;

import static java.lang.classfile.ClassFile.ACC_ABSTRACT;
import static java.lang.classfile.ClassFile.ACC_PUBLIC;
import static java.lang.classfile.ClassFile.ACC_STATIC;
import static java.lang.constant.ConstantDescs.CD_Object;
import static java.lang.constant.ConstantDescs.INIT_NAME;
import static java.lang.constant.ConstantDescs.MTD_void;

import java.lang.classfile.ClassBuilder;
import java.lang.classfile.ClassFile;
import java.lang.classfile.CodeBuilder;
import java.lang.classfile.TypeKind;
import java.lang.constant.ClassDesc;
import java.lang.constant.MethodTypeDesc;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.util.Collection;

/**
 * How the JDK reaches the hooks, which its class loader cannot see. A class among the JDK's has a
 * static method for each hook, which calls an abstract one; a subclass among the agent's calls the
 * hook. A method handle would need heap at its 128th call, in the middle of a program's read.
 */
final class Bridge {
  static final ClassDesc NAME = ClassDesc.of("sun.nio.ch.Verbs4jAgent");

  private static final ClassDesc SUBCLASS = ClassDesc.of(Bridge.class.getName() + "ToHooks");
  private static final String INSTANCE = "instance";
  private static final String ABSTRACT = "to$";

  private Bridge() {}

  static void define(Collection<Method> hooks) throws ReflectiveOperationException {
    byte[] base =
        ClassFile.of()
            .build(
                NAME,
                type -> {
                  start(type, CD_Object)
                      .withFlags(ACC_PUBLIC | ACC_ABSTRACT)
                      .withField(INSTANCE, NAME, ACC_STATIC);
                  hooks.forEach(hook -> declare(type, hook));
                });
    byte[] subclass =
        ClassFile.of()
            .build(
                SUBCLASS,
                type -> {
                  start(type, NAME);
                  hooks.forEach(hook -> implement(type, hook));
                });
    Field instance =
        JdkAccess.inside(JdkAccess.nio("Net")).defineClass(base).getDeclaredField(INSTANCE);
    instance.setAccessible(true);
    instance.set(null, MethodHandles.lookup().defineClass(subclass).getConstructor().newInstance());
  }

  static MethodTypeDesc typeOf(Method hook) {
    return MethodType.methodType(hook.getReturnType(), hook.getParameterTypes())
        .describeConstable()
        .orElseThrow();
  }

  /** Pushes the arguments of the method that is being built. */
  static CodeBuilder loadArguments(CodeBuilder code, MethodTypeDesc type) {
    for (int i = 0; i < type.parameterCount(); i++) {
      code.loadLocal(TypeKind.from(type.parameterType(i)), code.parameterSlot(i));
    }
    return code;
  }

  private static ClassBuilder start(ClassBuilder type, ClassDesc parent) {
    return type.withSuperclass(parent)
        .withMethodBody(
            INIT_NAME,
            MTD_void,
            ACC_PUBLIC,
            code -> code.aload(0).invokespecial(parent, INIT_NAME, MTD_void).return_());
  }

  private static void declare(ClassBuilder base, Method hook) {
    MethodTypeDesc type = typeOf(hook);
    base.withMethod(ABSTRACT + hook.getName(), type, ACC_PUBLIC | ACC_ABSTRACT, _ -> {});
    base.withMethodBody(
        hook.getName(),
        type,
        ACC_STATIC,
        code ->
            loadArguments(code.getstatic(NAME, INSTANCE, NAME), type)
                .invokevirtual(NAME, ABSTRACT + hook.getName(), type)
                .return_(TypeKind.from(type.returnType())));
  }

  private static void implement(ClassBuilder subclass, Method hook) {
    MethodTypeDesc type = typeOf(hook);
    subclass.withMethodBody(
        ABSTRACT + hook.getName(),
        type,
        ACC_PUBLIC,
        code ->
            loadArguments(code, type)
                .invokestatic(
                    ClassDesc.of(hook.getDeclaringClass().getName()), hook.getName(), type)
                .return_(TypeKind.from(type.returnType())));
  }
}
