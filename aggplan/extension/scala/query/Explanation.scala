package org.apache.spark.sql.aggplan

import org.apache.spark.SparkContext
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.adaptive.AdaptiveSparkPlanExec
import org.apache.spark.sql.execution.exchange.Exchange

/** aggplan's part of `EXPLAIN`: what was done, or for a query that has yet to run, what stands in the way. */
object Explanation {
  def of(sc: SparkContext, plan: SparkPlan): String = {
    val nodes = Lineage.nodes(plan)
    val done = nodes.collect {
      case read: PlannedRead => read.label
      case note: Note => note.label
    }
    val settings = Application.existing(sc).flatMap(_.settings())
    if (done.nonEmpty) done.reverse.mkString("\n")
    else if (settings.isEmpty)
      "Not planned: aggplan is not switched on, or one of its settings is wrong. The driver's log says which."
    else if (!settings.exists(_.enabled)) s"Not planned: ${Settings.Prefix}enabled is false."
    else if (!nodes.exists(_.isInstanceOf[Exchange])) "Not planned: the query has no exchange."
    else if (!nodes.exists(_.isInstanceOf[AdaptiveSparkPlanExec])) s"Not planned: ${Ledger.NotAdaptive}"
    else Written.obstacle(sc).fold(
      "Each exchange is decided once its maps have run. The final plan in the SQL tab shows what was done, or why not.")(
      "Not planned: " + _)
  }
}
