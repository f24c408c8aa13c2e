package io.verbs4j.conformance.harness;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.verbs4j.AddressPath;
import io.verbs4j.Feature;
import io.verbs4j.Gid;
import io.verbs4j.RemoteRegion;
import java.io.IOException;
import java.io.InvalidClassException;
import java.lang.reflect.AnnotatedElement;
import java.lang.reflect.Method;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.PriorityQueue;
import java.util.Properties;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.platform.engine.support.descriptor.MethodSource;

/** A harness that lost a far end's failure, or ran nothing there, would pass every provider. */
class HarnessTest {
  private static Object run(Host host, Job job) throws Exception {
    return new Pending<>("b", host.submit(Wire.encode(job)), Duration.ofSeconds(50)).get();
  }

  @Test
  void aFarJvmRunsJobsAndReturnsTheirValuesAndFailures() throws Exception {
    List<Object> values =
        List.of(new RemoteRegion(1, 2, 3), AddressPath.to(new Gid(4, 5)).withHopLimit(6));
    try (FarHost far = FarHost.start(List.of("env", "MARK=far"), List.of())) {
      assertThat(run(far, () -> System.getenv("MARK"))).isEqualTo("far");
      assertThat(run(far, () -> values)).isEqualTo(values);
      assertThatThrownBy(() -> run(far, () -> assertThat(1).isEqualTo(2)))
          .isInstanceOf(AssertionError.class)
          .hasMessageContaining("expected: 2");
      assertThatThrownBy(() ->
              run(
                  far,
                  () -> {
                    Runtime.getRuntime().halt(1);
                    return null;
                  }))
          .hasMessageContaining("the far JVM has ended");
    }
  }

  @Test
  void aControlPortServesOnlyWhoKnowsItsSecret() throws Exception {
    Process peer =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-Dconformance.secret=right",
                "-cp",
                System.getProperty("java.class.path"),
                Peer.class.getName(),
                "127.0.0.1:0")
            .start();
    try {
      String address = "127.0.0.1:" + peer.inputReader(UTF_8).readLine().replaceAll("\\D", "");
      try (FarHost far = connect(address, "wrong")) {
        assertThatThrownBy(() -> run(far, () -> 1)).hasMessageContaining("refused the secret");
      }
      try (FarHost far = connect(address, "right")) {
        assertThat(run(far, () -> ProcessHandle.current().pid())).isEqualTo(peer.pid());
      }
    } finally {
      peer.destroyForcibly();
    }
  }

  @Test
  void aClassThatIsNotListedIsRefusedByNameEvenInsideAStep() {
    PriorityQueue<Integer> stranger = new PriorityQueue<>(List.of(1));

    assertThatThrownBy(() -> run(Host.HERE, () -> stranger.size()))
        .isInstanceOf(InvalidClassException.class)
        .hasRootCauseMessage("java.util.PriorityQueue may not travel between ends");
  }

  @Test
  void everyFeatureIsNeededByACheckOfTheSelftest() {
    assertThat(
            Checks.all().stream()
                .flatMap(test -> test.getSource().stream())
                .flatMap(source ->
                    source instanceof MethodSource method
                        ? Stream.of(method.getJavaClass(), method.getJavaMethod())
                        : Stream.<AnnotatedElement>empty())
                .map(element -> element.getAnnotation(Needs.class))
                .filter(Objects::nonNull)
                .flatMap(needs -> Stream.of(needs.value())))
        .contains(Feature.values());
  }

  private static FarHost connect(String address, String secret) throws IOException {
    return FarHost.connect(address, Peer.greeting(secret));
  }

  @Test
  void eachProviderRunsInOneJvmAndInTwoUnlessTheEndsAreNamed() {
    Properties properties = new Properties();
    properties.setProperty("conformance.provider", "x,y");
    assertThat(Arrangement.from(properties))
        .map(Object::toString)
        .containsExactly(
            "x here to x here", "x here to x process", "y here to y here", "y here to y process");

    properties.setProperty("conformance.a.provider", "iwarp");
    properties.setProperty("conformance.b.provider", "ibverbs");
    properties.setProperty("conformance.b.device", "siw0");
    properties.setProperty("conformance.b.host", "127.0.0.1:7000");
    properties.setProperty("conformance.b.slowdown", "20");
    assertThat(Arrangement.from(properties))
        .singleElement()
        .satisfies(only -> {
          assertThat(only).hasToString("iwarp here to siw0 127.0.0.1:7000");
          assertThat(only.pace().slowdown()).isEqualTo(20);
        });
  }

  @Test
  void aKnownDefectCoversOneFailureOfOneCaseOnItsOwnDevices() {
    KnownDefects defects =
        new KnownDefects(
            "# note\nrxe\\d+ SendTest.one[2,3] lost-send: seen\n  fails with: got \\[]\n");

    KnownDefects.Entry known = defects.of("SendTest.one", 2, List.of("shm", "rxe0")).orElseThrow();
    assertThat(known.defect()).isEqualTo("lost-send: seen");
    assertThat(known.explains(new AssertionError("waited, and got\n  []"))).isTrue();
    assertThat(known.explains(new NullPointerException())).isFalse();
    assertThat(defects.of("SendTest.one", 1, List.of("rxe0"))).isEmpty();
    assertThat(defects.of("SendTest.two", 2, List.of("rxe0"))).isEmpty();
    assertThat(defects.of("SendTest.one", 2, List.of("siw0"))).isEmpty();
    assertThatThrownBy(() -> new KnownDefects("rxe0 SendTest.one lost-send: seen\n"))
        .hasMessageContaining("fails with");
  }

  @Test
  void everyKnownDefectNamesATestThatExists() {
    assertThat(KnownDefects.LISTED.entries())
        .isNotEmpty()
        .allSatisfy(entry -> {
          String[] names = entry.test().split("\\.", 2);
          assertThat(
                  Stream.of("completion", "data", "layers", "manager", "objects")
                      .map(group -> "io.verbs4j.conformance." + group + "." + names[0])
                      .map(name -> Class.forName(getClass().getModule(), name))
                      .filter(Objects::nonNull)
                      .flatMap(type -> Stream.of(type.getDeclaredMethods()))
                      .map(Method::getName))
              .contains(names[1]);
        });
  }
}
