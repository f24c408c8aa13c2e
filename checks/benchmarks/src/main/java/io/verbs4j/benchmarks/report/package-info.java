/** Turns rounds into tables and plots. */
@NullMarked
package io.verbs4j.benchmarks.report;

import org.jspecify.annotations.NullMarked;
