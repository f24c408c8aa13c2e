package io.verbs4j.soft;

/** The object that a key names: a region or a window. */
sealed interface Keyed permits Region, Window {}
