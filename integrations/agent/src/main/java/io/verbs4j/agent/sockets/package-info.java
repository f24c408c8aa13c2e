/**
 * Stands in for the system calls beneath the JDK's sockets and selectors. The JDK keeps its own
 * locks, states, timeouts and exceptions.
 */
@NullMarked
package io.verbs4j.agent.sockets;

import org.jspecify.annotations.NullMarked;
