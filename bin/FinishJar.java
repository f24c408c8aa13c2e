import static java.lang.constant.ConstantDescs.CD_Object;
import static java.lang.constant.ConstantDescs.CD_void;
import static java.lang.constant.ConstantDescs.CLASS_INIT_NAME;
import static java.lang.constant.ConstantDescs.INIT_NAME;
import static java.lang.constant.ConstantDescs.MTD_void;

import java.io.IOException;
import java.lang.classfile.Attributes;
import java.lang.classfile.ClassFile;
import java.lang.classfile.ClassModel;
import java.lang.classfile.ClassTransform;
import java.lang.classfile.CodeBuilder;
import java.lang.classfile.CodeModel;
import java.lang.classfile.MethodModel;
import java.lang.classfile.Opcode;
import java.lang.classfile.TypeKind;
import java.lang.classfile.attribute.NestHostAttribute;
import java.lang.classfile.attribute.NestMembersAttribute;
import java.lang.classfile.instruction.InvokeDynamicInstruction;
import java.lang.constant.ClassDesc;
import java.lang.constant.DirectMethodHandleDesc;
import java.lang.constant.MethodTypeDesc;
import java.lang.invoke.MethodType;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.LocalDateTime;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.zip.CRC32;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import java.util.zip.ZipOutputStream;

/**
 * Rewrites a jar so that a new JVM gets through it sooner. Maven runs it on the library's jars.
 *
 * <p>Each lambda and method reference becomes a class in the jar, named like {@code
 * Device$$close$0}. The JVM would generate that class at its first use, which takes longer than
 * loading it, and it never tries again if a full heap stops that. The entries are stored without
 * compression. A second run changes nothing.
 */
final class FinishJar {
  // The stack is the same after the new instruction as after the old, so javac's maps are reused.
  private static final ClassFile FILES = ClassFile.of(ClassFile.StackMapsOption.DROP_STACK_MAPS);

  private final Map<String, byte[]> entries = new LinkedHashMap<>();
  private final Map<ClassDesc, List<ClassDesc>> newNestMembers = new HashMap<>();
  private final Map<String, Integer> lambdasByPrefix = new HashMap<>();
  private LocalDateTime time;

  public static void main(String[] args) throws IOException {
    FinishJar jar = new FinishJar();
    jar.read(Path.of(args[0]));
    for (String name : List.copyOf(jar.entries.keySet())) {
      if (name.endsWith(".class")) {
        jar.replaceLambdas(name);
      }
    }
    jar.newNestMembers.forEach(jar::addToNest);
    jar.write(Path.of(args[0]));
  }

  private void read(Path jar) throws IOException {
    try (ZipFile zip = new ZipFile(jar.toFile())) {
      for (ZipEntry entry : Collections.list(zip.entries())) {
        entries.put(entry.getName(), zip.getInputStream(entry).readAllBytes());
        time = entry.getTimeLocal();
      }
    }
  }

  private void write(Path jar) throws IOException {
    Path next = jar.resolveSibling(jar.getFileName() + ".new");
    try (ZipOutputStream out = new ZipOutputStream(Files.newOutputStream(next))) {
      out.setMethod(ZipOutputStream.STORED);
      for (Map.Entry<String, byte[]> each : entries.entrySet()) {
        CRC32 crc = new CRC32();
        crc.update(each.getValue());
        ZipEntry entry = new ZipEntry(each.getKey());
        entry.setTimeLocal(time);
        entry.setSize(each.getValue().length);
        entry.setCrc(crc.getValue());
        out.putNextEntry(entry);
        out.write(each.getValue());
      }
    }
    Files.move(next, jar, StandardCopyOption.ATOMIC_MOVE);
  }

  private void replaceLambdas(String name) {
    ClassModel owner = FILES.parse(entries.get(name));
    int before = entries.size();
    byte[] replaced =
        FILES.transformClass(
            owner,
            ClassTransform.transformingMethods(
                (method, part) -> {
                  if (part instanceof CodeModel old) {
                    method.withCode(code -> replaceLambdas(owner, old, code));
                  } else {
                    method.with(part);
                  }
                }));
    if (entries.size() > before) {
      entries.put(name, replaced);
    }
  }

  private void replaceLambdas(ClassModel owner, CodeModel old, CodeBuilder code) {
    for (var element : old) {
      if (element instanceof InvokeDynamicInstruction site && makesPlainLambda(site)) {
        ClassDesc lambda = addLambda(owner, old.parent().orElseThrow(), site);
        code.invokestatic(lambda, Lambda.FACTORY, site.typeSymbol());
      } else {
        code.with(element);
      }
    }
    old.findAttribute(Attributes.stackMapTable()).ifPresent(code::with);
  }

  // Serializable lambdas, and those that need bridges, use altMetafactory and stay as they are.
  private static boolean makesPlainLambda(InvokeDynamicInstruction site) {
    return site.bootstrapMethod().owner().displayName().equals("LambdaMetafactory")
        && site.bootstrapMethod().methodName().equals("metafactory");
  }

  private ClassDesc addLambda(ClassModel owner, MethodModel in, InvokeDynamicInstruction site) {
    // The method's name is for stack traces.
    String method = in.methodName().stringValue().replaceAll("^lambda\\$|\\$\\d+$|[<>]", "");
    String prefix = owner.thisClass().asInternalName() + "$$" + method + "$";
    ClassDesc name =
        ClassDesc.ofInternalName(prefix + (lambdasByPrefix.merge(prefix, 1, Integer::sum) - 1));
    // As a nestmate it may call the private method that holds the lambda's body.
    ClassDesc host =
        owner
            .findAttribute(Attributes.nestHost())
            .map(NestHostAttribute::nestHost)
            .orElse(owner.thisClass())
            .asSymbol();
    newNestMembers.computeIfAbsent(host, _ -> new ArrayList<>()).add(name);
    entries.put(fileOf(name), new Lambda(name, site).bytes(host, owner.majorVersion()));
    return name;
  }

  private void addToNest(ClassDesc host, List<ClassDesc> lambdas) {
    ClassModel old = FILES.parse(entries.get(fileOf(host)));
    List<ClassDesc> members = new ArrayList<>(lambdas);
    old.findAttribute(Attributes.nestMembers())
        .ifPresent(nest -> nest.nestMembers().forEach(member -> members.add(member.asSymbol())));
    ClassTransform replace =
        ClassTransform.dropping(NestMembersAttribute.class::isInstance)
            .andThen(ClassTransform.endHandler(c -> c.with(NestMembersAttribute.ofSymbols(members))));
    entries.put(fileOf(host), FILES.transformClass(old, replace));
  }

  private static String fileOf(ClassDesc type) {
    String descriptor = type.descriptorString();
    return descriptor.substring(1, descriptor.length() - 1) + ".class";
  }

  /** The class for one call of {@link java.lang.invoke.LambdaMetafactory#metafactory}. */
  private record Lambda(ClassDesc name, InvokeDynamicInstruction site) {
    static final String FACTORY = "create$";
    private static final String INSTANCE = "INSTANCE";

    byte[] bytes(ClassDesc nestHost, int version) {
      MethodTypeDesc factory = site.typeSymbol();
      MethodTypeDesc erased = (MethodTypeDesc) site.bootstrapArgs().get(0);
      int privateFinal = ClassFile.ACC_PRIVATE | ClassFile.ACC_FINAL;
      return FILES.build(
          name,
          type -> {
            type.withVersion(version, 0)
                .withFlags(ClassFile.ACC_FINAL | ClassFile.ACC_SUPER | ClassFile.ACC_SYNTHETIC)
                .withInterfaceSymbols(factory.returnType())
                .with(NestHostAttribute.of(nestHost))
                .withMethodBody(INIT_NAME, constructor(), ClassFile.ACC_PRIVATE, this::construct)
                .withMethodBody(FACTORY, factory, ClassFile.ACC_STATIC, this::create)
                .withMethodBody(
                    site.name().stringValue(),
                    erased,
                    ClassFile.ACC_PUBLIC,
                    code -> forward(code, erased));
            for (int i = 0; i < captures().size(); i++) {
              type.withField("captured" + i, captures().get(i), privateFinal);
            }
            // As with the JVM's own, a lambda that captures nothing allocates nothing.
            if (captures().isEmpty()) {
              type.withField(INSTANCE, name, privateFinal | ClassFile.ACC_STATIC)
                  .withMethodBody(
                      CLASS_INIT_NAME,
                      MTD_void,
                      ClassFile.ACC_STATIC,
                      code -> allocate(code).putstatic(name, INSTANCE, name).return_());
            }
          });
    }

    private List<ClassDesc> captures() {
      return site.typeSymbol().parameterList();
    }

    private MethodTypeDesc constructor() {
      return site.typeSymbol().changeReturnType(CD_void);
    }

    private void construct(CodeBuilder code) {
      code.aload(0).invokespecial(CD_Object, INIT_NAME, MTD_void);
      for (int i = 0; i < captures().size(); i++) {
        load(code.aload(0), i, captures().get(i));
        code.putfield(name, "captured" + i, captures().get(i));
      }
      code.return_();
    }

    private void create(CodeBuilder code) {
      (captures().isEmpty() ? code.getstatic(name, INSTANCE, name) : allocate(code)).areturn();
    }

    private CodeBuilder allocate(CodeBuilder code) {
      code.new_(name).dup();
      for (int i = 0; i < captures().size(); i++) {
        load(code, i, captures().get(i));
      }
      return code.invokespecial(name, INIT_NAME, constructor());
    }

    private void forward(CodeBuilder code, MethodTypeDesc erased) {
      DirectMethodHandleDesc body = (DirectMethodHandleDesc) site.bootstrapArgs().get(1);
      MethodTypeDesc declared = (MethodTypeDesc) site.bootstrapArgs().get(2);
      MethodTypeDesc called = body.invocationType();
      if (body.kind() == DirectMethodHandleDesc.Kind.CONSTRUCTOR) {
        code.new_(body.owner()).dup();
      }
      for (int i = 0; i < captures().size(); i++) {
        code.aload(0).getfield(name, "captured" + i, captures().get(i));
      }
      for (int i = 0; i < erased.parameterCount(); i++) {
        load(code, i, erased.parameterType(i));
        convert(code, erased.parameterType(i), declared.parameterType(i));
        convert(code, declared.parameterType(i), called.parameterType(captures().size() + i));
      }
      Opcode call =
          switch (body.kind()) {
            case STATIC, INTERFACE_STATIC -> Opcode.INVOKESTATIC;
            case VIRTUAL -> Opcode.INVOKEVIRTUAL;
            case INTERFACE_VIRTUAL -> Opcode.INVOKEINTERFACE;
            case CONSTRUCTOR -> Opcode.INVOKESPECIAL;
            default -> throw new IllegalArgumentException("cannot call " + body + " from " + name);
          };
      MethodTypeDesc type = MethodTypeDesc.ofDescriptor(body.lookupDescriptor());
      code.invoke(call, body.owner(), body.methodName(), type, body.isOwnerInterface());
      if (!erased.returnType().equals(CD_void)) {
        convert(code, called.returnType(), erased.returnType());
      }
      code.return_(TypeKind.from(erased.returnType()));
    }

    private static void load(CodeBuilder code, int parameter, ClassDesc type) {
      code.loadLocal(TypeKind.from(type), code.parameterSlot(parameter));
    }

    private static void convert(CodeBuilder code, ClassDesc from, ClassDesc to) {
      if (from.equals(to)) {
        return;
      }
      if (from.isPrimitive() && to.isPrimitive()) {
        code.conversion(TypeKind.from(from), TypeKind.from(to));
      } else if (from.isPrimitive()) {
        code.invokestatic(boxOf(from), "valueOf", MethodTypeDesc.of(boxOf(from), from));
      } else if (to.isPrimitive()) {
        // Any number may widen as it is unboxed, as an Integer does to a long.
        boolean number = !List.of("boolean", "char").contains(to.displayName());
        ClassDesc box = number ? ClassDesc.of("java.lang.Number") : boxOf(to);
        code.checkcast(box).invokevirtual(box, to.displayName() + "Value", MethodTypeDesc.of(to));
      } else if (!to.equals(CD_Object)) {
        code.checkcast(to);
      }
    }

    private static ClassDesc boxOf(ClassDesc primitive) {
      Class<?> type = Class.forPrimitiveName(primitive.displayName());
      return ClassDesc.of(MethodType.methodType(type).wrap().returnType().getName());
    }
  }
}
