package redislock.spring;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.locks.Lock;
import org.springframework.data.redis.core.ValueOperations;
import org.springframework.integration.redis.util.RedisLockRegistry;
import org.springframework.integration.redis.util.RedisLockRegistry.RedisLockType;

/**
 * A Spring service under remote control. Its argument is the server's port. It answers each line of
 * input with one line: the result, or the name of the exception's class.
 *
 * <pre>
 * open PREFIX MODE LEASE_MS   replaces the registry
 * lock NAME
 * try NAME                    true or false
 * unlock NAME
 * count NAME COUNTER STOP     increments the key COUNTER under the lock, on two threads, until the
 *                             key STOP exists; says how many times it did
 * </pre>
 */
public final class Driver {
  private final SpringServer server;
  private RedisLockRegistry registry;

  private Driver(int port) {
    server = new SpringServer(port);
  }

  public static void main(String[] arguments) throws Exception {
    Driver driver = new Driver(Integer.parseInt(arguments[0]));
    var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line; (line = input.readLine()) != null; ) {
      try {
        System.out.println(driver.obey(line.split(" ")));
      } catch (RuntimeException error) {
        System.out.println(error.getClass().getSimpleName());
      }
    }
    System.exit(0);
  }

  private Object obey(String[] words) throws ExecutionException, InterruptedException {
    switch (words[0]) {
      case "open" -> open(words[1], RedisLockType.valueOf(words[2]), Long.parseLong(words[3]));
      case "lock" -> registry.obtain(words[1]).lock();
      case "unlock" -> registry.obtain(words[1]).unlock();
      case "try" -> {
        return registry.obtain(words[1]).tryLock();
      }
      case "count" -> {
        Lock lock = registry.obtain(words[1]);
        var second = new FutureTask<>(() -> count(lock, words[2], words[3]));
        new Thread(second).start();
        return count(lock, words[2], words[3]) + second.get();
      }
      default -> throw new UnsupportedOperationException(words[0]);
    }
    return "ok";
  }

  private void open(String prefix, RedisLockType mode, long leaseMillis) {
    if (registry != null) {
      registry.destroy();
    }
    registry = server.registry(prefix, mode, leaseMillis);
  }

  private long count(Lock lock, String counter, String stop) {
    ValueOperations<String, String> values = server.strings().opsForValue();
    long increments = 0;
    for (; values.get(stop) == null; increments++) {
      lock.lock();
      try {
        values.set(counter, Long.toString(Long.parseLong(values.get(counter)) + 1));
      } finally {
        lock.unlock();
      }
    }
    return increments;
  }
}
