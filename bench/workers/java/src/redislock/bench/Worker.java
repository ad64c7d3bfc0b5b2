package redislock.bench;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import org.springframework.integration.redis.util.RedisLockRegistry.RedisLockType;
import redislock.bench.Contender.Acquirer;

/** Runs jobs on Spring and Redisson, by the protocol of bench/workers/job.hpp. */
public final class Worker {
  private static final int WORDS_PER_HOLD = 4;
  private static final int HOLD_COUNT = 0;

  private final BufferedReader conductor = new BufferedReader(new InputStreamReader(System.in));
  private final SharedFile log;
  private final int process;

  private Worker(SharedFile log, int process) {
    this.log = log;
    this.process = process;
  }

  public static void main(String[] arguments) throws IOException, InterruptedException {
    Thread.setDefaultUncaughtExceptionHandler((thread, error) -> {
      error.printStackTrace();
      Runtime.getRuntime().halt(1);
    });
    Worker worker = new Worker(new SharedFile(arguments[0]), Integer.parseInt(arguments[1]));
    for (String line; (line = worker.conductor.readLine()) != null; ) {
      worker.run(Job.parse(line));
      System.out.println("done");
    }
    System.exit(0);
  }

  private static Contender open(Job job) {
    return switch (job.contender()) {
      case "spring-spin" -> new SpringContender(job, RedisLockType.SPIN_LOCK);
      case "spring-pubsub" -> new SpringContender(job, RedisLockType.PUB_SUB_LOCK);
      case "redisson" -> new RedissonContender(job, false);
      case "redisson-fair" -> new RedissonContender(job, true);
      default -> throw new IllegalArgumentException("unknown contender " + job.contender());
    };
  }

  private void run(Job job) throws IOException, InterruptedException {
    try (Contender contender = open(job)) {
      List<Acquirer> locks = new ArrayList<>();
      for (int thread = 0; thread < job.threads(); thread++) {
        locks.add(contender.obtain(job.name(process, thread)));
      }
      System.out.println("ready");
      long end = Long.parseLong(conductor.readLine());
      List<Thread> threads =
          locks.stream().map(lock -> new Thread(() -> cycleUntil(end, job, lock))).toList();
      threads.forEach(Thread::start);
      for (Thread thread : threads) {
        thread.join();
      }
    }
  }

  private void cycleUntil(long end, Job job, Acquirer lock) {
    try {
      while (System.nanoTime() < end) {
        int count = cycle(job, lock);
        while (job.takeTurns() && log.get(HOLD_COUNT) == count && System.nanoTime() < end) {
          Thread.sleep(1);
        }
      }
    } catch (InterruptedException error) {
      throw new IllegalStateException(error);
    }
  }

  /** Takes the lock once, logs the hold, and returns its number. */
  private int cycle(Job job, Acquirer lock) throws InterruptedException {
    long asked = System.nanoTime();
    Runnable release = lock.acquire();
    long acquired = System.nanoTime();
    int number = (int) log.getAndIncrement(HOLD_COUNT) + 1;
    long until = acquired + job.holdNanos() + job.staggerNanos() * (number * 618L % 1000) / 1000;
    while (job.holdNanos() > 0 && System.nanoTime() < until) {
      LockSupport.parkNanos(until - System.nanoTime());
    }
    int word = number * WORDS_PER_HOLD;
    log.set(word, process);
    log.set(word + 1, asked);
    log.set(word + 2, acquired);
    log.set(word + 3, System.nanoTime());
    release.run();
    return number;
  }
}
