/** libibverbs. */
@NullMarked
package io.verbs4j.c.verbs;

import org.jspecify.annotations.NullMarked;
