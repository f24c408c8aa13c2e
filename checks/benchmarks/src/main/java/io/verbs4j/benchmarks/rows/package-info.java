/** What is compared with what, and the targets. */
@NullMarked
package io.verbs4j.benchmarks.rows;

import org.jspecify.annotations.NullMarked;
