/** The command {@code bin/bench}. */
@NullMarked
package io.verbs4j.benchmarks;

import org.jspecify.annotations.NullMarked;
