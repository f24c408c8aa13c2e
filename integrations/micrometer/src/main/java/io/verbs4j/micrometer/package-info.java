/** The counters of verbs4j as Micrometer meters: see {@link io.verbs4j.micrometer.RdmaMetrics}. */
@NullMarked
package io.verbs4j.micrometer;

import org.jspecify.annotations.NullMarked;
