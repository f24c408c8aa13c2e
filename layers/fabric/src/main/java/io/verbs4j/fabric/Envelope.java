package io.verbs4j.fabric;

/**
 * What a receive or a probe has learnt of a message. Immutable.
 *
 * @param source the sender's rank in the group
 * @param tag the message's tag
 * @param type the type of the elements: the buffer's after a receive, and the sender's after a
 *     probe
 * @param count the number of elements of that type
 */
public record Envelope(int source, int tag, DataType type, long count) {}
