/**
 * All that the agent knows of the JDK's internals: the calls that it diverts, and those it makes.
 */
@NullMarked
package io.verbs4j.agent.jdk;

import org.jspecify.annotations.NullMarked;
