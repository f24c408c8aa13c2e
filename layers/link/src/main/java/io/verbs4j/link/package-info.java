/** The protocol of a link. It has no thread, lock or clock. */
@NullMarked
package io.verbs4j.link;

import org.jspecify.annotations.NullMarked;
