/** Starts contenders and gives them slices in turn. */
@NullMarked
package io.verbs4j.benchmarks.conductor;

import org.jspecify.annotations.NullMarked;
