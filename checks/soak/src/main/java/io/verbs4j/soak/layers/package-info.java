/** Plain verbs and each layer, as ways to carry the soak's numbered messages. */
@NullMarked
package io.verbs4j.soak.layers;

import org.jspecify.annotations.NullMarked;
