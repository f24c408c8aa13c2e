package io.verbs4j.conformance;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import com.tngtech.archunit.library.Architectures;
import com.tngtech.archunit.library.Architectures.LayeredArchitecture;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Holds the table of modules: which may use which. */
class ArchitectureTest {
  private static final Path ROOT = Path.of("../..");

  private static final String API = "io.verbs4j";
  private static final String SPI = "io.verbs4j.spi..";
  private static final String VALUES = "io.verbs4j.values..";
  private static final String WAITING = "io.verbs4j.waiting..";
  private static final String MEMORY = "io.verbs4j.memory..";
  private static final String MONITORING = "io.verbs4j.monitoring..";
  private static final String QUEUES = "io.verbs4j.queues..";
  private static final String CONNECTING = "io.verbs4j.connecting..";
  private static final String DEVICES = "io.verbs4j.devices..";
  private static final String SUPPORT = "io.verbs4j.support..";
  private static final String LINUX = "io.verbs4j.linux..";
  private static final String SOFT = "io.verbs4j.soft..";
  private static final String SHM = "io.verbs4j.shm..";
  private static final String IWARP = "io.verbs4j.iwarp..";
  private static final String ROCE = "io.verbs4j.roce..";
  private static final String IBVERBS = "io.verbs4j.ibverbs..";
  private static final String LINK = "io.verbs4j.link..";
  private static final String CHANNEL = "io.verbs4j.channel..";
  private static final String FABRIC = "io.verbs4j.fabric..";
  private static final String VIA = "io.verbs4j.via..";
  private static final String NETTY = "io.verbs4j.netty..";
  private static final String MICROMETER = "io.verbs4j.micrometer..";
  private static final String SPARK = "io.verbs4j.spark..";
  private static final String AGENT = "io.verbs4j.agent..";
  private static final String C = "io.verbs4j.c..";
  private static final String TESTKIT = "io.verbs4j.testkit..";
  private static final String CLI = "io.verbs4j.cli..";

  private static final List<Row> TABLE =
      List.of(
          new Row(
              API, SUPPORT, SPI, VALUES, WAITING, MEMORY, MONITORING, QUEUES, CONNECTING, DEVICES),
          // Core's mechanism: each package uses only those above it, so they have no cycle.
          new Row(VALUES, API),
          new Row(WAITING, SUPPORT, API, SPI, VALUES),
          new Row(MEMORY, SUPPORT, API, SPI, VALUES),
          new Row(MONITORING, SUPPORT, API, SPI, WAITING),
          new Row(QUEUES, SUPPORT, API, SPI, VALUES, WAITING, MEMORY, MONITORING),
          new Row(CONNECTING, SUPPORT, API, SPI, VALUES, WAITING, MONITORING, QUEUES),
          new Row(DEVICES, SUPPORT, API, SPI, WAITING, CONNECTING),
          new Row(SPI, SUPPORT, API),
          new Row(SUPPORT),
          new Row(LINUX, SUPPORT, SPI),
          new Row(SOFT, SUPPORT, API, SPI, LINUX),
          new Row(SHM, SUPPORT, API, SPI, SOFT, LINUX),
          new Row(IWARP, SUPPORT, API, SPI, SOFT),
          new Row(ROCE, SUPPORT, API, SPI, SOFT, LINUX),
          new Row(IBVERBS, SUPPORT, API, SPI, LINUX),
          new Row(LINK, SUPPORT, API),
          new Row(CHANNEL, SUPPORT, API, LINK),
          new Row(FABRIC, SUPPORT, API, LINK, CHANNEL),
          new Row(VIA, SUPPORT, API, LINK),
          new Row(NETTY, SUPPORT, API, LINK, CHANNEL, FABRIC, VIA),
          new Row(MICROMETER, API),
          new Row(SPARK, SUPPORT, API, LINK, CHANNEL, FABRIC, VIA),
          new Row(AGENT, SUPPORT, API, LINUX, CHANNEL),
          new Row(TESTKIT, SUPPORT, API, SPI, SHM, IWARP, ROCE, IBVERBS),
          new Row(C, SUPPORT, API, SPI, LINUX, IBVERBS, TESTKIT),
          new Row(
              CLI, C, LINUX, SUPPORT, API, SHM, IWARP, ROCE, IBVERBS, CHANNEL, FABRIC, VIA, NETTY,
              SPARK, TESTKIT));

  private static final JavaClasses PRODUCT =
      new ClassFileImporter()
          .withImportOption(ImportOption.Predefined.DO_NOT_INCLUDE_TESTS)
          .withImportOption(location -> !location.contains("/io/verbs4j/conformance/"))
          .withImportOption(location -> !location.contains("/io/verbs4j/harness/"))
          // The agent's jar holds a renamed copy of the library.
          .withImportOption(location -> !location.contains("/io/verbs4j/agent/library/"))
          .importPackages("io.verbs4j");

  private record Row(String packages, List<String> uses) {
    Row(String packages, String... uses) {
      this(packages, List.of(uses));
    }
  }

  @Test
  void modulesUseOnlyWhatTheTableAllows() {
    LayeredArchitecture architecture =
        Architectures.layeredArchitecture()
            .consideringOnlyDependenciesInLayers()
            .ensureAllClassesAreContainedInArchitecture();
    for (Row row : TABLE) {
      architecture = architecture.optionalLayer(row.packages()).definedBy(row.packages());
    }
    for (Row row : TABLE) {
      var layer = architecture.whereLayer(row.packages());
      architecture =
          row.uses().isEmpty()
              ? layer.mayNotAccessAnyLayer()
              : layer.mayOnlyAccessLayers(row.uses().toArray(String[]::new));
    }
    architecture.check(PRODUCT);
  }

  @Test
  void coreAndProvidersNeedOnlyTheJdk() {
    classes()
        .that()
        .resideOutsideOfPackages(LINK, CHANNEL, FABRIC, VIA, NETTY, MICROMETER, SPARK, TESTKIT, CLI)
        .should()
        .onlyDependOnClassesThat()
        .resideInAnyPackage("io.verbs4j..", "java..", "javax..", "jdk..", "org.jspecify..")
        .check(PRODUCT);
  }

  @Test
  void whatIwarpUsesOfSoftNeedsNoNativeAccess() {
    noClasses()
        .that()
        .resideInAnyPackage("io.verbs4j.soft", IWARP)
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage(LINUX, "io.verbs4j.soft.linux")
        .check(PRODUCT);
  }

  @Test
  void nothingUsesJdkInternals() {
    noClasses()
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage("sun..", "jdk.internal..", "jdk.incubator..")
        .check(PRODUCT);
  }

  @Test
  void noClassReachesThroughAnothersFields() throws Exception {
    List<String> chains = new ArrayList<>();
    for (JavaClass type : PRODUCT) {
      chains.addAll(FieldChains.in(type));
    }

    assertThat(chains).isEmpty();
    assertThat(FieldChains.in(new ClassFileImporter().importClass(Offender.class))).hasSize(1);
  }

  /** Breaks that rule, to show that it is noticed. */
  static final class Offender {
    static boolean reach(FieldChains.Holder holder) {
      return holder.held.isOpen();
    }
  }

  @Test
  void onlyTheLinkLayerHasAClassNamedLink() {
    assertThat(PRODUCT.stream().map(JavaClass::getName))
        .filteredOn(name -> name.matches(".*[.$]Link"))
        .containsExactly("io.verbs4j.link.Link");
  }

  /** A module missing from this one's dependencies would pass every rule unseen. */
  @Test
  void theRulesSeeEveryPublishedClass() throws IOException {
    List<String> modules =
        Pattern.compile("<module>(.+?)</module>")
            .matcher(Files.readString(ROOT.resolve("pom.xml")))
            .results()
            .map(match -> match.group(1))
            .filter(module -> !module.startsWith("checks/") && !module.startsWith("examples"))
            .toList();
    List<String> written = new ArrayList<>();
    for (String module : modules) {
      written.addAll(classNamesUnder(ROOT.resolve(module).resolve("src/main/java")));
    }

    assertThat(written).isNotEmpty().isSubsetOf(PRODUCT.stream().map(JavaClass::getName).toList());
  }

  private static List<String> classNamesUnder(Path sources) throws IOException {
    if (!Files.isDirectory(sources)) {
      return List.of();
    }
    try (Stream<Path> files = Files.walk(sources)) {
      return files
          .map(file -> sources.relativize(file).toString())
          .filter(name -> name.endsWith(".java") && !name.endsWith("-info.java"))
          .map(name -> name.replace(".java", "").replace(File.separatorChar, '.'))
          .toList();
    }
  }
}
