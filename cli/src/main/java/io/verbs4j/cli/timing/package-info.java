/** How {@code perf} times work. */
@NullMarked
package io.verbs4j.cli.timing;

import org.jspecify.annotations.NullMarked;
