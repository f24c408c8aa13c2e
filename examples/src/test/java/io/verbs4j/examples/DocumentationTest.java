package io.verbs4j.examples;

import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Keeps the manual true to the code. */
class DocumentationTest {
  private static final Path ROOT = Path.of("..");
  private static final Path README = ROOT.resolve("README.md");
  private static final List<String> SOURCES_THAT_RUN = sourcesThatRun();

  static List<Path> pages() throws IOException {
    try (Stream<Path> docs = Files.list(ROOT.resolve("docs"))) {
      return Stream.concat(Stream.of(README), docs.filter(page -> page.toString().endsWith(".md")))
          .toList();
    }
  }

  /** A line with only {@code // ...} stands for a gap. Comments and white space do not count. */
  @ParameterizedTest
  @MethodSource("pages")
  void eachBlockOfJavaIsAnExcerptOfAnExampleOrATest(Path page) {
    assertThat(matches("(?s)```java\n(.*?)```", read(page)).map(block -> block.group(1)))
        .filteredOn(block -> SOURCES_THAT_RUN.stream().noneMatch(source -> shows(source, block)))
        .isEmpty();
  }

  @ParameterizedTest
  @MethodSource("pages")
  void eachLinkLeadsToAFileAndHeading(Path page) {
    String prose = read(page).replaceAll("(?s)```.*?```", "");
    for (MatchResult link : matches("]\\((?!https?:)([^)#]*)#?([^)]*)\\)", prose).toList()) {
      Path target = link.group(1).isEmpty() ? page : page.resolveSibling(link.group(1));
      assertThat(target).exists();
      if (!link.group(2).isEmpty()) {
        assertThat(anchorsOf(target)).as("%s", target).contains(link.group(2));
      }
    }
  }

  @Test
  void theReadmeListsEveryPage() throws IOException {
    for (Path page : pages().subList(1, pages().size())) {
      assertThat(read(README)).contains("](docs/" + page.getFileName() + ")");
    }
  }

  @Test
  void theTableOfCCallsNamesMethodsThatExist() throws ClassNotFoundException {
    List<MatchResult> names =
        matches("`([A-Z]\\w+)\\.([a-z]\\w+)", read(ROOT.resolve("docs/verbs.md"))).toList();

    assertThat(names).isNotEmpty();
    for (MatchResult name : names) {
      assertThat(Class.forName("io.verbs4j." + name.group(1)).getMethods())
          .extracting(Method::getName)
          .as(name.group(1))
          .contains(name.group(2));
    }
  }

  private static boolean shows(String source, String block) {
    int from = 0;
    for (String part : block.split("(?m)^\\s*// \\.\\.\\.$", -1)) {
      String code = bare(part);
      from = source.indexOf(code, from);
      if (from < 0) {
        return false;
      }
      from += code.length();
    }
    return true;
  }

  private static String bare(String code) {
    return code.replaceAll("(?m)(^|\\s)//.*$", "").replaceAll("\\s+", "");
  }

  private static Set<String> anchorsOf(Path page) {
    return matches("(?m)^#+ (.*)$", read(page))
        .map(heading -> heading.group(1).toLowerCase(Locale.ROOT))
        .map(title -> title.replaceAll("[^\\w -]", "").replace(' ', '-'))
        .collect(toSet());
  }

  private static List<String> sourcesThatRun() {
    try (Stream<Path> folders = Files.walk(ROOT, 2)) {
      return Stream.concat(
              folders.map(module -> module.resolve("src/test/java")),
              Stream.of("examples", "examples/spark", "checks/conformance/suite")
                  .map(m -> ROOT.resolve(m + "/src/main/java")))
          .filter(Files::isDirectory)
          .flatMap(DocumentationTest::filesUnder)
          .map(source -> bare(read(source)))
          .toList();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static Stream<Path> filesUnder(Path folder) {
    try (Stream<Path> files = Files.walk(folder)) {
      return Arrays.stream(files.filter(Files::isRegularFile).toArray(Path[]::new));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static Stream<MatchResult> matches(String pattern, String text) {
    return Pattern.compile(pattern).matcher(text).results();
  }

  private static String read(Path file) {
    try {
      return Files.readString(file);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
