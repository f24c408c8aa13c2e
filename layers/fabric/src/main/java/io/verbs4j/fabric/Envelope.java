package io.verbs4j.fabric;

/**
 * What a receive or a probe has learnt of a message.
 *
 * @param source the sender's rank in the group
 * @param type of its elements: the buffer's after a receive, and the sender's after a probe
 * @param count how many of those it has
 */
public record Envelope(int source, int tag, DataType type, long count) {}
