/** Other people's servers and clients, used as their manuals say. Nothing here knows verbs4j. */
@NullMarked
package io.verbs4j.programs;

import org.jspecify.annotations.NullMarked;
