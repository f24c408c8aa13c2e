/** What the tests of several modules share. */
@NullMarked
package io.verbs4j.harness;

import org.jspecify.annotations.NullMarked;
