package io.verbs4j.cli.collective;

import io.verbs4j.cli.support.Words;
import io.verbs4j.fabric.Collective;
import java.util.Locale;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.TypeConversionException;

/** The operations that the command runs. */
enum Workload {
  BARRIER(Collective.BARRIER, ""),
  BROADCAST(Collective.BROADCAST, "bcast"),
  REDUCE(Collective.REDUCE, ""),
  ALLREDUCE(Collective.ALLREDUCE, ""),
  REDUCE_SCATTER(Collective.REDUCE_SCATTER, ""),
  GATHER(Collective.GATHER, ""),
  ALLGATHER(Collective.ALLGATHER, ""),
  SCATTER(Collective.SCATTER, ""),
  ALL_TO_ALL(Collective.ALL_TO_ALL, ""),
  SCAN(Collective.SCAN, "inclusivescan"),
  EXCLUSIVE_SCAN(Collective.EXCLUSIVE_SCAN, "exscan"),
  REDUCE_SCATTERV(Collective.REDUCE_SCATTER, ""),
  GATHERV(Collective.GATHER, ""),
  ALLGATHERV(Collective.ALLGATHER, ""),
  SCATTERV(Collective.SCATTER, ""),
  ALLTOALLV(Collective.ALL_TO_ALL, ""),
  /** A message goes once round the ring of ranks. */
  SEND(null, "pingpong"),
  /** Each rank sends to the next, and receives from the one before. */
  SENDRECV(null, "sendreceive"),
  /** The ranks regroup in reverse order, and the new rank 0 broadcasts. */
  SPLIT(null, "");

  static final String NAMES =
      "barrier, broadcast, reduce, allreduce, reduce-scatter, gather, allgather, scatter,"
          + " all-to-all, scan, exclusive-scan, reduce-scatterv, gatherv, allgatherv, scatterv,"
          + " alltoallv, send, sendrecv or split";

  static final class Named implements ITypeConverter<Workload> {
    @Override
    public Workload convert(String text) {
      String bare = bare(text);
      return Stream.of(values())
          .filter(known ->
              !bare.isEmpty() && (bare(known.name()).equals(bare) || known.alias.equals(bare)))
          .findAny()
          .orElseThrow(() -> new TypeConversionException("'" + text + "' is not " + NAMES));
    }

    private static String bare(String name) {
      return name.replaceAll("[-_\\s]", "").toLowerCase(Locale.ROOT);
    }
  }

  final @Nullable Collective collective;
  private final String alias;

  Workload(@Nullable Collective collective, String alias) {
    this.collective = collective;
    this.alias = alias;
  }

  boolean isUneven() {
    return compareTo(REDUCE_SCATTERV) >= 0 && compareTo(ALLTOALLV) <= 0;
  }

  boolean reduces() {
    return collective != null && collective.reduces();
  }

  /** How many slices a rank's input or output has. */
  int slices(boolean input, int ranks, boolean atRoot) {
    if (collective == null) {
      return 1;
    }
    return input ? collective.inputSlices(ranks, atRoot) : collective.outputSlices(ranks, atRoot);
  }

  String word() {
    return Words.of(this).replace('_', '-');
  }
}
