/** Tagged messages between two ranks: matching, credits and the hand-over of long ones. */
@NullMarked
package io.verbs4j.fabric.tagged;

import org.jspecify.annotations.NullMarked;
