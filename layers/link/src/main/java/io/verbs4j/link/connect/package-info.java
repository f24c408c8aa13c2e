/** Dialling and accepting, and the verbs objects under a link. */
@NullMarked
package io.verbs4j.link.connect;

import org.jspecify.annotations.NullMarked;
