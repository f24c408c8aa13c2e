package io.verbs4j.link.connect;

import static org.assertj.core.api.Assertions.assertThat;

import java.net.InetSocketAddress;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

class DialThreadsTest {
  @Test
  void tasksThatWaitForOnePeerLeaveThreadsForAnother() throws Exception {
    DialThreads pool = new DialThreads("verbs4j-test", 3, 2);
    Semaphore answers = new Semaphore(0);
    CountDownLatch ofSilent = new CountDownLatch(10);
    CountDownLatch ofHealthy = new CountDownLatch(1);
    for (int i = 0; i < 10; i++) {
      pool.execute(
          new InetSocketAddress(1),
          () -> {
            answers.acquireUninterruptibly();
            ofSilent.countDown();
          });
    }

    pool.execute(new InetSocketAddress(2), ofHealthy::countDown);

    assertThat(ofHealthy.await(20, TimeUnit.SECONDS)).isTrue();
    answers.release(10);
    assertThat(ofSilent.await(20, TimeUnit.SECONDS)).isTrue();
  }
}
