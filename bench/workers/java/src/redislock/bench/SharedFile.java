package redislock.bench;

import java.io.IOException;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;

/** An array of 64-bit words in a file that other processes have mapped too. */
final class SharedFile {
  private static final VarHandle WORD =
      MethodHandles.byteBufferViewVarHandle(long[].class, ByteOrder.nativeOrder());

  private final ByteBuffer memory;

  SharedFile(String path) throws IOException {
    try (FileChannel file =
        FileChannel.open(Path.of(path), StandardOpenOption.READ, StandardOpenOption.WRITE)) {
      memory = file.map(FileChannel.MapMode.READ_WRITE, 0, file.size());
    }
  }

  long get(int word) {
    return (long) WORD.getAcquire(memory, word * Long.BYTES);
  }

  void set(int word, long value) {
    WORD.setRelease(memory, word * Long.BYTES, value);
  }

  long getAndIncrement(int word) {
    return (long) WORD.getAndAdd(memory, word * Long.BYTES, 1L);
  }
}
