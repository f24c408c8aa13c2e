/** What can be waited for, alone or in a set. Not exported. */
@NullMarked
package io.verbs4j.waiting;

import org.jspecify.annotations.NullMarked;
