/**
 * {@code verbs4j selftest}. The command's own JVM runs the conformance suite's test methods and
 * never touches a device. Their steps run in two more JVMs, the ends, which it replaces when one
 * hangs or crashes.
 */
@NullMarked
package io.verbs4j.cli.selftest;

import org.jspecify.annotations.NullMarked;
