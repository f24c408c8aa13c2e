package io.verbs4j.conformance;

import com.tngtech.archunit.core.domain.JavaClass;
import io.verbs4j.Device;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.List;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.ClassNode;
import org.objectweb.asm.tree.FieldInsnNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.MethodNode;
import org.objectweb.asm.tree.analysis.Analyzer;
import org.objectweb.asm.tree.analysis.AnalyzerException;
import org.objectweb.asm.tree.analysis.Frame;
import org.objectweb.asm.tree.analysis.SourceInterpreter;
import org.objectweb.asm.tree.analysis.SourceValue;

/**
 * Finds code such as {@code device.adapter.close()}, which uses one of our objects straight from a
 * field of another class. Fields of the same source file, and inherited ones, are the class's own.
 */
final class FieldChains {
  /** Has a field for a test to reach through. */
  static final class Holder {
    Device held;
  }

  private FieldChains() {}

  /** Each such use in a class, as {@code method: Owner.field}. */
  static List<String> in(JavaClass type) throws IOException, AnalyzerException {
    ClassNode code = new ClassNode();
    try (InputStream bytes = type.getSource().orElseThrow().getUri().toURL().openStream()) {
      new ClassReader(bytes).accept(code, ClassReader.SKIP_DEBUG);
    }
    List<String> found = new ArrayList<>();
    for (MethodNode method : code.methods) {
      Frame<SourceValue>[] frames =
          new Analyzer<>(new SourceInterpreter()).analyze(code.name, method);
      for (int i = 0; i < frames.length; i++) {
        int depth = receiverDepth(method.instructions.get(i));
        if (frames[i] == null || depth < 0) {
          continue;
        }
        for (var source : frames[i].getStack(frames[i].getStackSize() - 1 - depth).insns) {
          if (source instanceof FieldInsnNode field && isForeign(field, type)) {
            found.add(type.getName() + "." + method.name + ": " + field.owner + "." + field.name);
          }
        }
      }
    }
    return found;
  }

  /** How many operands lie above the object that an instruction acts on; -1 if it has none. */
  private static int receiverDepth(AbstractInsnNode instruction) {
    return switch (instruction.getOpcode()) {
      case Opcodes.INVOKEVIRTUAL, Opcodes.INVOKEINTERFACE ->
          Type.getArgumentCount(((MethodInsnNode) instruction).desc);
      case Opcodes.GETFIELD -> 0;
      case Opcodes.PUTFIELD -> 1;
      default -> -1;
    };
  }

  private static boolean isForeign(FieldInsnNode field, JavaClass user) {
    return field.getOpcode() == Opcodes.GETFIELD
        && field.desc.startsWith("Lio/verbs4j/")
        && !outermost(field.owner.replace('/', '.')).equals(outermost(user.getName()));
  }

  private static String outermost(String className) {
    return className.replaceAll("\\$.*", "");
  }
}
