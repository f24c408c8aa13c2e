/** Who drives links, and how threads wait for them. */
@NullMarked
package io.verbs4j.link.work;

import org.jspecify.annotations.NullMarked;
