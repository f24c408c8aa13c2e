/** Starts the agent, and chooses a path for each connection. Nothing here is for programs. */
@NullMarked
package io.verbs4j.agent;

import org.jspecify.annotations.NullMarked;
