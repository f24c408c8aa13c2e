package io.verbs4j.queues;

import io.verbs4j.Feature;
import io.verbs4j.QueuePairType;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** How a queue pair was built. With a shared queue, its own receive sizes mean nothing. */
public record QueuePairShape(
    QueuePairType type,
    Set<Feature> required,
    Completions sendCompletions,
    Completions receiveCompletions,
    @Nullable SharedReceives shared,
    int sendDepth,
    int receiveDepth,
    int sendEntries,
    int receiveEntries,
    int inlineBytes,
    int port,
    int queueKey) {}
