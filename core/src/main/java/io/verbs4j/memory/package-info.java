/** Registered memory: its rights, its source and its withdrawal. Not exported. */
@NullMarked
package io.verbs4j.memory;

import org.jspecify.annotations.NullMarked;
