/** A device's events and counters, and their way to Flight Recorder and JMX. Not exported. */
@NullMarked
package io.verbs4j.monitoring;

import org.jspecify.annotations.NullMarked;
