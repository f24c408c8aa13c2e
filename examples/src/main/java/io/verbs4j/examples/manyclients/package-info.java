/** The server and the clients of {@link io.verbs4j.examples.ManyClients}. */
@NullMarked
package io.verbs4j.examples.manyclients;

import org.jspecify.annotations.NullMarked;
