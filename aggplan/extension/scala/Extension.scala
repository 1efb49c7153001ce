package aggplan

import org.apache.spark.sql.SparkSessionExtensions
import org.apache.spark.sql.aggplan.Rules

/** The class for `spark.sql.extensions`. */
class Extension extends (SparkSessionExtensions => Unit) {
  override def apply(extensions: SparkSessionExtensions): Unit = Rules.inject(extensions, alwaysOn = true)
}
