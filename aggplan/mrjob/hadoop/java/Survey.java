package aggplan;

import java.io.BufferedOutputStream;
import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintWriter;
import java.net.URLEncoder;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Map;
import java.util.regex.Pattern;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapred.FileInputFormat;
import org.apache.hadoop.mapred.FileSplit;
import org.apache.hadoop.mapred.InputSplit;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapred.RecordReader;
import org.apache.hadoop.mapred.Reporter;
import org.apache.hadoop.mapred.TextInputFormat;
import org.apache.hadoop.util.GenericOptionsParser;
import org.apache.hadoop.yarn.api.records.NodeReport;
import org.apache.hadoop.yarn.api.records.NodeState;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.client.api.YarnClient;

/**
 * Describes a job before it starts: its settings, its splits, the first records of a few, and
 * YARN's workers.
 *
 * <p>After Hadoop's generic options come a local folder, how many splits to sample, and the inputs.
 * The folder gets each sample as a file, and the file "survey", whose rows survey.py reads.
 */
public class Survey {
  private static final int SAMPLE_BYTES = 256_000;
  private static final Pattern OF_MAPREDUCE =
      Pattern.compile("(mapred|stream\\.|textinputformat\\.).*|dfs\\.replication");

  private final JobConf job;
  private final PrintWriter rows;

  public static void main(String[] arguments) throws Exception {
    JobConf given = new JobConf();
    String[] plain = new GenericOptionsParser(given, arguments).getRemainingArgs();
    JobConf job = StockMap.settings(given);
    Arrays.stream(plain).skip(2).forEach(input -> FileInputFormat.addInputPaths(job, input));
    InputSplit[] splits = StockMap.splits(job);
    try (PrintWriter rows = new PrintWriter(new File(plain[0], "survey"), "UTF-8")) {
      Survey survey = new Survey(job, rows);
      survey.settings(given);
      survey.workers();
      for (InputSplit split : splits) {
        survey.row("split", split.getLength(), String.join(" ", split.getLocations()));
      }
      int samples = Math.min(Integer.parseInt(plain[1]), splits.length);
      for (int sample = 0; sample < samples; sample++) {
        int number = sample * splits.length / samples;
        survey.sample(number, splits[number], new File(plain[0], "sample-" + number));
      }
    }
  }

  private Survey(JobConf job, PrintWriter rows) {
    this.job = job;
    this.rows = rows;
  }

  /** Hadoop reads the cluster's files here, with all that they include. */
  private void settings(JobConf given) throws IOException {
    Configuration defaults = new Configuration(false);
    for (String part : new String[] {"core", "hdfs", "mapred"}) {
      defaults.addResource(part + "-default.xml");
    }
    for (Map.Entry<String, String> setting : given) {
      String name = setting.getKey();
      if (OF_MAPREDUCE.matcher(name).matches()) {
        row("setting", name, given.get(name));
        if (!String.valueOf(given.getRaw(name)).equals(defaults.getRaw(name))) {
          row("changed", name);
        }
      }
    }
    for (String name : given.getFinalParameters()) {
      row("final", name);
    }
  }

  @SuppressWarnings("deprecation")
  private void workers() throws Exception {
    size("map", job.getMemoryForMapTask(), job.getInt("mapreduce.map.cpu.vcores", 1));
    String master = "yarn.app.mapreduce.am.resource.";
    size("master", job.getInt(master + "mb", 1536), job.getInt(master + "cpu-vcores", 1));
    String most = "yarn.scheduler.maximum-allocation-";
    size("largest", job.getInt(most + "mb", 8192), job.getInt(most + "vcores", 4));
    if (!"yarn".equals(job.get("mapreduce.framework.name"))) {
      return;
    }
    try (YarnClient yarn = YarnClient.createYarnClient()) {
      yarn.init(job);
      yarn.start();
      for (NodeReport node : yarn.getNodeReports(NodeState.RUNNING)) {
        Resource has = node.getCapability();
        String host = node.getNodeId().getHost();
        row("worker", host, node.getRackName(), has.getMemory(), has.getVirtualCores());
      }
    }
  }

  /** As YARN rounds it. */
  private void size(String name, long memory, int cores) throws IOException {
    int step = Math.max(job.getInt("yarn.scheduler.minimum-allocation-mb", 1024), 1);
    long steps = name.equals("largest") ? memory / step : (memory + step - 1) / step;
    row("container", name, steps * step, cores);
  }

  /** Writes what Hadoop Streaming would give the mapper. */
  @SuppressWarnings("unchecked")
  private void sample(int number, InputSplit split, File file) throws IOException {
    boolean hasKeys = job.getInputFormat().getClass() != TextInputFormat.class;
    RecordReader<Object, Object> records =
        job.getInputFormat().getRecordReader(split, job, Reporter.NULL);
    Object key = records.createKey();
    Object value = records.createValue();
    long size = 0;
    try (OutputStream lines = new BufferedOutputStream(new FileOutputStream(file))) {
      while (size < SAMPLE_BYTES && records.next(key, value)) {
        size += (hasKeys ? write(lines, key, '\t') : 0) + write(lines, value, '\n');
      }
      Object source = split instanceof FileSplit ? ((FileSplit) split).getPath() : "";
      row("sample", number, size < SAMPLE_BYTES ? 1 : records.getProgress(), source);
    } finally {
      records.close();
    }
  }

  private static int write(OutputStream lines, Object field, char end) throws IOException {
    byte[] bytes =
        field instanceof Text
            ? ((Text) field).copyBytes()
            : field.toString().getBytes(StandardCharsets.UTF_8);
    lines.write(bytes);
    lines.write(end);
    return bytes.length + 1;
  }

  private void row(String kind, Object... cells) throws IOException {
    rows.print(kind);
    for (Object cell : cells) {
      rows.print("\t" + URLEncoder.encode(String.valueOf(cell), "UTF-8"));
    }
    rows.println();
  }
}
