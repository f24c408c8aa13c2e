/** What the C part and both libraries share: the list of functions, objects and events. */
@NullMarked
package io.verbs4j.c.bridge;

import org.jspecify.annotations.NullMarked;
