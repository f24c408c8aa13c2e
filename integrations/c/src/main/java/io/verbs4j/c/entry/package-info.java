/** Where the calls of C come in. */
@NullMarked
package io.verbs4j.c.entry;

import org.jspecify.annotations.NullMarked;
