/** librdmacm. */
@NullMarked
package io.verbs4j.c.manager;

import org.jspecify.annotations.NullMarked;
