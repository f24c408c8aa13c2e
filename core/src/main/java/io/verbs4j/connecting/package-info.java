/** The connection manager's states, and what two ends agree on. Not exported. */
@NullMarked
package io.verbs4j.connecting;

import org.jspecify.annotations.NullMarked;
