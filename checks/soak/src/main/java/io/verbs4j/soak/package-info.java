/** What {@code bin/soak} runs. A broken promise is an {@link AssertionError}, and ends the run. */
@NullMarked
package io.verbs4j.soak;

import org.jspecify.annotations.NullMarked;
