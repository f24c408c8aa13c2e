import io.verbs4j.fabric.aggregation.AggregationProvider;
import io.verbs4j.fabric.software.SoftwareProvider;
import io.verbs4j.fabric.spi.PeerProvider;
import org.jspecify.annotations.NullMarked;

/** Tagged messages, collective operations, event queues and peer providers. */
@NullMarked
module io.verbs4j.fabric {
  requires static transitive org.jspecify;
  requires transitive io.verbs4j;
  requires transitive io.verbs4j.channel;
  requires io.verbs4j.link;

  exports io.verbs4j.fabric;
  exports io.verbs4j.fabric.spi;

  uses PeerProvider;

  provides PeerProvider with
      SoftwareProvider,
      AggregationProvider;
}
