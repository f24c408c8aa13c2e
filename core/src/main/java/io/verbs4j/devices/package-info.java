/** Finding providers, and choosing among their devices. Not exported. */
@NullMarked
package io.verbs4j.devices;

import org.jspecify.annotations.NullMarked;
