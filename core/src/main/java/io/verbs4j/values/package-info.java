/** Checks and encodings of the API's values. Not exported. */
@NullMarked
package io.verbs4j.values;

import org.jspecify.annotations.NullMarked;
