/** Builds the preloaded library, and starts a program under it. */
@NullMarked
package io.verbs4j.c.launch;

import org.jspecify.annotations.NullMarked;
