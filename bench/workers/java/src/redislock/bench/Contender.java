package redislock.bench;

import java.util.concurrent.locks.Lock;

/** A lock library, set up for one job. */
interface Contender extends AutoCloseable {
  long LEASE_MILLIS = 30_000;

  /** Waits for one lock, and returns what releases it. */
  interface Acquirer {
    Runnable acquire() throws InterruptedException;

    static Acquirer of(Lock lock) {
      Runnable release = lock::unlock;
      return () -> {
        lock.lock();
        return release;
      };
    }
  }

  Acquirer obtain(String name);

  @Override
  default void close() {}
}
