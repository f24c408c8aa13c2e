package io.verbs4j.conformance.harness;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** A JVM that ends live in. It runs any number of jobs at a time. */
@FunctionalInterface
public interface Host {
  ExecutorService THREADS =
      Executors.newCachedThreadPool(Thread.ofPlatform().daemon().name("conformance-", 0).factory());

  Host HERE = job -> CompletableFuture.supplyAsync(() -> Job.execute(job), THREADS);

  /** Starts an encoded {@link Job}; the result is its encoded outcome. */
  CompletableFuture<byte[]> submit(byte[] job);

  /** Runs a job that needs no device, and returns or throws what it did. */
  default Object call(Job job, Duration limit) throws Exception {
    return new Pending<>("host", submit(Wire.encode(job)), limit).get();
  }
}
