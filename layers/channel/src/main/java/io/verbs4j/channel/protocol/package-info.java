/** What the blocking channels and the Netty transport share. Internal. */
@NullMarked
package io.verbs4j.channel.protocol;

import org.jspecify.annotations.NullMarked;
