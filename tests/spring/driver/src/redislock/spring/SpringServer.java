package redislock.spring;

import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import org.springframework.data.redis.connection.RedisConnection;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import org.springframework.data.redis.core.StringRedisTemplate;
import org.springframework.integration.redis.util.RedisLockRegistry;
import org.springframework.integration.redis.util.RedisLockRegistry.RedisLockType;

/** A local Redis server as Spring Boot reaches it by default: over one shared Lettuce connection. */
public final class SpringServer {
  // Of the kind a registry makes for itself, but still there for messages that arrive as it closes.
  private final Executor executor = Executors.newCachedThreadPool();
  private final LettuceConnectionFactory connections;

  public SpringServer(int port) {
    connections = new LettuceConnectionFactory("127.0.0.1", port);
    connections.afterPropertiesSet();
    try (RedisConnection connection = connections.getConnection()) {
      connection.ping();
    }
  }

  public RedisLockRegistry registry(String prefix, RedisLockType mode, long leaseMillis) {
    RedisLockRegistry registry = new RedisLockRegistry(connections, prefix, leaseMillis);
    registry.setRedisLockType(mode);
    registry.setExecutor(executor);
    return registry;
  }

  public StringRedisTemplate strings() {
    return new StringRedisTemplate(connections);
  }
}
