/** Starts contenders and gives them turns. */
@NullMarked
package io.verbs4j.benchmarks.conductor;

import org.jspecify.annotations.NullMarked;
