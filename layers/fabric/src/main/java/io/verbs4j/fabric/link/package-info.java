/** The pipes of a rank or an aggregator, on links. */
@NullMarked
package io.verbs4j.fabric.link;

import org.jspecify.annotations.NullMarked;
