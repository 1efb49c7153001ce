package aggplan;

import java.io.IOException;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.FileUtil;
import org.apache.hadoop.fs.Path;

/**
 * Copies what a job's own code wrote into the first job's output folder to the step's output
 * folder. They are copied, not moved, since the two may be on different file systems.
 */
public class SideFiles {
  public static void main(String[] arguments) throws IOException {
    Configuration settings = new Configuration();
    Path source = new Path(arguments[0]);
    Path target = new Path(arguments[1]);
    FileSystem from = source.getFileSystem(settings);
    FileSystem to = target.getFileSystem(settings);
    for (FileStatus file : from.listStatus(source, SideFiles::isSideFile)) {
      Path copy = new Path(target, file.getPath().getName());
      if (!FileUtil.copy(from, file.getPath(), to, copy, false, false, settings)) {
        throw new IOException("Cannot write " + copy);
      }
    }
  }

  static boolean isOutput(Path path) {
    return !path.getName().equals("_SUCCESS");
  }

  static boolean isSideFile(Path path) {
    return isOutput(path) && !path.getName().matches("part-\\d{5,}");
  }
}
