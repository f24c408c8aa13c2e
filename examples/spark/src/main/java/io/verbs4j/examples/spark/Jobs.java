package io.verbs4j.examples.spark;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.verbs4j.fabric.DataType;
import io.verbs4j.fabric.Group;
import io.verbs4j.fabric.Reduction;
import io.verbs4j.spark.SparkGroups;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.TimeoutException;
import java.util.stream.IntStream;
import java.util.stream.StreamSupport;
import org.apache.spark.BarrierTaskContext;
import org.apache.spark.HashPartitioner;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.rdd.ShuffledRDD;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import scala.Tuple2;
import scala.math.Ordering;

/** An application that shuffles in every way, and prints a digest of each result. */
public final class Jobs {
  static final List<String> NAMES = List.of("sort", "join", "group", "combine", "sql");

  private static final int MAPS = 4;
  private static final int ROWS_PER_MAP = 25_000;

  private Jobs() {}

  /** With the argument {@code kill}, it then kills an executor in the midst of a shuffle. */
  public static void main(String[] args) throws IOException, TimeoutException {
    try (SparkSession session = SparkSession.builder().appName("verbs4j").getOrCreate()) {
      JavaSparkContext spark = JavaSparkContext.fromSparkContext(session.sparkContext());
      Totals totals = Totals.of(spark);
      JavaPairRDD<Long, Long> rows = rows(spark);
      // A third of the rows have one key, and most of the 50 partitions are empty.
      JavaPairRDD<Long, Long> skewed = rows.mapToPair(row -> skew(row._2()));

      print("sort", rows.sortByKey(true, 5).collect());
      print("join", sorted(rows.join(rows.mapValues(value -> -value), 3)));
      print("group", sorted(skewed.groupByKey(50).mapValues(Jobs::sum)));
      print("combine", List.of(sorted(skewed.reduceByKey(Long::sum, 3)), combineInOrder(skewed)));
      print("sql", query(session));
      totals.print();
      System.out.println("gradients=" + Totals.onEachExecutor(spark, Jobs::sumGradients));

      if (List.of(args).contains("addresses")) {
        System.out.println("group_addresses=" + Totals.onEachExecutor(spark, Jobs::groupAddress));
      }
      if (List.of(args).contains("kill")) {
        print("sort_after_kill", sortAndKill(spark, rows));
        System.out.println("kill_fetch_failures=" + totals.reset().get("fetch_failures"));
      }
    }
  }

  private static JavaPairRDD<Long, Long> rows(JavaSparkContext spark) {
    return spark
        .parallelize(IntStream.range(0, MAPS).boxed().toList(), MAPS)
        .flatMapToPair(map ->
            IntStream.range(0, ROWS_PER_MAP)
                .mapToObj(row -> (long) map * ROWS_PER_MAP + row)
                .map(id -> new Tuple2<>(id * 0x9E37_79B9_7F4A_7C15L, id))
                .iterator());
  }

  private static Tuple2<Long, Long> skew(long id) {
    return new Tuple2<>(id % 3 == 0 ? 0 : id % 7, id);
  }

  private static long sum(Iterable<Long> values) {
    return StreamSupport.stream(values.spliterator(), false).mapToLong(value -> value).sum();
  }

  @SuppressWarnings("unchecked") // A reduction by key is such an RDD.
  private static List<Tuple2<Long, Long>> combineInOrder(JavaPairRDD<Long, Long> rows) {
    JavaPairRDD<Long, Long> sums = rows.reduceByKey(new HashPartitioner(2), Long::sum);
    ((ShuffledRDD<Long, Long, Long>) sums.rdd())
        .setKeyOrdering(Ordering.comparatorToOrdering(Comparator.<Long>reverseOrder()));
    return sums.collect();
  }

  private static List<Row> query(SparkSession session) {
    session.conf().set("spark.sql.autoBroadcastJoinThreshold", "-1");
    session.conf().set("spark.sql.shuffle.partitions", "16");
    session.conf().set("spark.sql.adaptive.advisoryPartitionSizeInBytes", "128k");
    session.conf().set("spark.sql.adaptive.coalescePartitions.minPartitionSize", "1k");
    session.conf().set("spark.sql.adaptive.skewJoin.skewedPartitionThresholdInBytes", "128k");
    Dataset<Row> result =
        session.sql(
            """
            SELECT b.id % 10 AS digit, count(*), sum(a.id)
            FROM range(0, 300000, 1, 4) a JOIN range(0, 1000, 1, 2) b
              ON IF(a.id % 2 = 0, 7, a.id % 1000) = b.id
            GROUP BY digit ORDER BY digit
            """);
    List<Row> rows = result.collectAsList();
    String plan = result.queryExecution().executedPlan().toString();
    System.out.println("sql_adapted=" + (plan.contains("coalesced") && plan.contains("skewed")));
    return rows;
  }

  private static String sumGradients() throws IOException, InterruptedException {
    float[] gradient = {1, 10f * (1 + TaskContext.getPartitionId())};
    try (Group group = SparkGroups.open(BarrierTaskContext.get())) {
      MemorySegment values = MemorySegment.ofArray(gradient);
      group.allreduce(values, values, DataType.FLOAT, Reduction.SUM);
    }
    return Arrays.toString(gradient);
  }

  private static String groupAddress() throws IOException, InterruptedException {
    try (Group group = SparkGroups.open(BarrierTaskContext.get())) {
      group.barrier();
      return group.endpoint().address(group.rank()).toString();
    }
  }

  /** The first reducer reads one row, and then kills the executor that has the rest. */
  private static List<Tuple2<Long, Long>> sortAndKill(
      JavaSparkContext spark, JavaPairRDD<Long, Long> rows) {
    List<Long> executors = Totals.onEachExecutor(spark, () -> ProcessHandle.current().pid());
    long both = executors.get(0) + executors.get(1);
    JavaPairRDD<Long, Long> shuffled =
        rows.repartition(16)
            .partitionBy(new HashPartitioner(1))
            .mapPartitionsToPair(input -> {
              if (input.hasNext() && TaskContext.get().stageAttemptNumber() == 0) {
                long other = both - ProcessHandle.current().pid();
                ProcessHandle.of(other).ifPresent(ProcessHandle::destroyForcibly);
              }
              return input;
            });
    return sorted(shuffled);
  }

  private static <V> List<Tuple2<Long, V>> sorted(JavaPairRDD<Long, V> rows) {
    return rows.collect().stream().sorted(Comparator.comparing(Tuple2::_1)).toList();
  }

  private static void print(String name, List<?> result) {
    UUID digest = UUID.nameUUIDFromBytes(List.copyOf(result).toString().getBytes(UTF_8));
    System.out.println(name + "=" + result.size() + " rows, " + digest);
  }
}
