package io.verbs4j.via;

import org.jspecify.annotations.Nullable;

/**
 * The attributes of registered memory: {@code VIP_MEM_ATTRIBUTES}. Immutable.
 *
 * @param ptag only VIs with this tag may use the memory
 * @param enableRdmaWrite whether the peers of those VIs may write the memory
 * @param enableRdmaRead whether the peers of those VIs may read the memory
 */
public record MemAttributes(
    @Nullable ProtectionTag ptag, boolean enableRdmaWrite, boolean enableRdmaRead) {}
