/** The Java programs that are measured. Those in C are in {@code src/main/c}. */
@NullMarked
package io.verbs4j.benchmarks.ends;

import org.jspecify.annotations.NullMarked;
