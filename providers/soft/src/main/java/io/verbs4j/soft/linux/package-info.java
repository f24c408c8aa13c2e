/** What the software devices that call Linux themselves share. Only they bring that module. */
@NullMarked
package io.verbs4j.soft.linux;

import org.jspecify.annotations.NullMarked;
