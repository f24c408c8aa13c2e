/** Moves a connection between two hosts to a channel on their NICs. */
@NullMarked
package io.verbs4j.agent.nic;

import org.jspecify.annotations.NullMarked;
