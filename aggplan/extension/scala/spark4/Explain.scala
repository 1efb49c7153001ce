package aggplan

import org.apache.spark.SparkContext
import org.apache.spark.sql.ExtendedExplainGenerator
import org.apache.spark.sql.aggplan.Explanation
import org.apache.spark.sql.execution.SparkPlan

/** The class for `spark.sql.extendedExplainProviders`. */
class Explain extends ExtendedExplainGenerator {
  override def title: String = "aggplan"

  override def generateExtendedInfo(plan: SparkPlan): String = Explanation.of(SparkContext.getOrCreate(), plan)
}
