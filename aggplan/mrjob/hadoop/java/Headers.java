package aggplan;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.BlockLocation;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;

/**
 * Lists a job's output folder. A partial result's row has "part" and its path, length, host and
 * first line, between tabs. A file that the job's own code wrote has the row "side file".
 */
public class Headers {
  private static final int LONGEST_HEADER = 8192;

  public static void main(String[] arguments) throws IOException {
    Path folder = new Path(arguments[0]);
    FileSystem files = folder.getFileSystem(new Configuration());
    Arrays.stream(files.listStatus(folder, SideFiles::isOutput))
        .parallel()
        .map(part -> row(files, part))
        .forEachOrdered(System.out::println);
  }

  private static String row(FileSystem files, FileStatus part) {
    if (SideFiles.isSideFile(part.getPath())) {
      return "side file";
    }
    try {
      String place = part.getPath() + "\t" + part.getLen() + "\t" + holder(files, part);
      return "part\t" + place + "\t" + firstLine(files, part);
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
  }

  /** The host that has the most of the file. That is not its writer if that has no DataNode. */
  private static String holder(FileSystem files, FileStatus part) throws IOException {
    Map<String, Long> held = new HashMap<>();
    for (BlockLocation block : files.getFileBlockLocations(part, 0, part.getLen())) {
      for (String host : block.getHosts()) {
        held.merge(host, block.getLength(), Long::sum);
      }
    }
    return held.keySet().stream().max((a, b) -> held.get(a).compareTo(held.get(b))).orElse("");
  }

  private static String firstLine(FileSystem files, FileStatus part) throws IOException {
    byte[] start = new byte[(int) Math.min(part.getLen(), LONGEST_HEADER)];
    try (FSDataInputStream file = files.open(part.getPath())) {
      // A plain read would have the DataNode stream the whole block across the network.
      file.readFully(0, start);
    }
    return new String(start, StandardCharsets.UTF_8).split("\n", 2)[0];
  }
}
