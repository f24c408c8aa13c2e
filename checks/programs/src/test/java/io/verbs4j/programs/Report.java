package io.verbs4j.programs;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads what the agent's option {@code report} prints. */
record Report(String text) {
  static final String AGENT = "-javaagent:" + System.getProperty("agent.jar") + "=report";

  long count(String path, String counter) {
    Matcher found =
        Pattern.compile("verbs4j agent: " + path + " .*\\b" + counter + "=(\\d+)").matcher(text);
    assertThat(found.find()).as(text).isTrue();
    return Long.parseLong(found.group(1));
  }
}
