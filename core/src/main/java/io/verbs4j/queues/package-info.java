/** The data path, and the states of a queue pair. Not exported. */
@NullMarked
package io.verbs4j.queues;

import org.jspecify.annotations.NullMarked;
