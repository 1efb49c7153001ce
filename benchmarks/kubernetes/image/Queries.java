import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Collectors;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** Runs the SQL of 0.request, 1.request and so on as they appear in a folder, until an empty one. */
public class Queries {
    public static void main(String[] arguments) throws Exception {
        Path folder = Path.of(arguments[0]);
        try (SparkSession spark = SparkSession.builder().getOrCreate()) {
            for (int number = 0; ; number++) {
                Path request = folder.resolve(number + ".request");
                while (!Files.exists(request)) {
                    Thread.sleep(50);
                }
                String sql = Files.readString(request);
                if (sql.isEmpty()) {
                    return;
                }
                String rows = spark.sql(sql).collectAsList().stream()
                    .map(Row::toString)
                    .collect(Collectors.joining("\n"));
                Path draft = Files.writeString(folder.resolve("draft"), rows);
                Files.move(draft, folder.resolve(number + ".answer"));
            }
        }
    }
}
