/** Moves a connection between two processes of one host to shared memory. */
@NullMarked
package io.verbs4j.agent.shm;

import org.jspecify.annotations.NullMarked;
