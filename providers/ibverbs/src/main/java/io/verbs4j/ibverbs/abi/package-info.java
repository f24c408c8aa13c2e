/**
 * The structures and constants of rdma-core's headers, and their conversions. The provider uses
 * them to call C, and the C library to be called by it.
 */
@NullMarked
package io.verbs4j.ibverbs.abi;

import org.jspecify.annotations.NullMarked;
