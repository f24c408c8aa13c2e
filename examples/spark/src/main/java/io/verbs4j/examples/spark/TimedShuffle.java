package io.verbs4j.examples.spark;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.SplittableRandom;
import java.util.concurrent.TimeoutException;
import java.util.stream.IntStream;
import org.apache.spark.HashPartitioner;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaSparkContext;
import scala.Tuple2;

/** The benchmark's application: repartitions rows of random bytes, after a small run to warm up. */
public final class TimedShuffle {
  private static final int ROW_BYTES = 16 << 10;
  private static final int MIB_PER_TASK = 128;
  private static final int WARM_UP_TASKS = 4;

  private TimedShuffle() {}

  /** Takes the size in MiB, and prints the figures. */
  public static void main(String[] args) throws TimeoutException {
    try (JavaSparkContext spark = new JavaSparkContext(new SparkConf().setAppName("verbs4j"))) {
      Totals totals = Totals.of(spark);
      shuffle(spark, WARM_UP_TASKS);
      totals.reset();
      long fetching = fetchNanos(spark);
      long start = System.nanoTime();
      shuffle(spark, Integer.parseInt(args[0]) / MIB_PER_TASK);
      System.out.println("job_ms=" + (System.nanoTime() - start) / 1_000_000);
      System.out.println("fetch_cpu_ms=" + (fetchNanos(spark) - fetching) / 1_000_000);
      totals.print();
      long peak = Collections.max(Totals.onEachExecutor(spark, TimedShuffle::peakResidentKib));
      System.out.println("executor_peak_mib=" + (peak >> 10));
    }
  }

  private static long fetchNanos(JavaSparkContext spark) {
    return Totals.onEachExecutor(spark, FetchTime::nanos).stream().mapToLong(Long::longValue).sum();
  }

  private static void shuffle(JavaSparkContext spark, int tasks) {
    int rowsPerTask = (MIB_PER_TASK << 20) / ROW_BYTES;
    long bytes =
        spark
            .parallelize(IntStream.range(0, tasks).boxed().toList(), tasks)
            .flatMapToPair(task -> {
              SplittableRandom random = new SplittableRandom(task);
              return IntStream.range(0, rowsPerTask).mapToObj(_ -> row(random)).iterator();
            })
            .partitionBy(new HashPartitioner(tasks))
            .map(row -> (long) row._2().length)
            .fold(0L, Long::sum);
    if (bytes != (long) tasks * rowsPerTask * ROW_BYTES) {
      throw new IllegalStateException("the reducers got " + bytes + " bytes");
    }
  }

  private static Tuple2<Integer, byte[]> row(SplittableRandom random) {
    byte[] value = new byte[ROW_BYTES];
    random.nextBytes(value);
    return new Tuple2<>(random.nextInt(), value);
  }

  private static long peakResidentKib() throws IOException {
    String status = Files.readString(Path.of("/proc/self/status"));
    return Long.parseLong(status.replaceAll("(?s).*VmHWM:\\s*(\\d+).*", "$1"));
  }
}
