package org.apache.spark.sql.aggplan

import org.apache.spark.sql.execution.adaptive.AdaptiveSparkPlanExec

/**
 * What takes a query's rows. Spark tells its rules nothing of that, but they run on the thread that asks for the rows.
 *
 * @param method the method of the adaptive plan that was called
 * @param consumer the class that called it
 */
final case class Caller(method: String, consumer: String, isLastStage: Boolean) {
  def collects: Boolean = Seq("executeCollect", "executeTake", "executeTail").contains(method)

  /** Whether it stops once it has enough rows. */
  def takesSome: Boolean = collects && method != "executeCollect"

  def writes: Boolean = Seq("FileFormatWriter", "V2TableWriteExec").exists(consumer.contains)

  /** Any caller that is not known here may be `.rdd`, a cache or a checkpoint. */
  def seesPartitions: Boolean =
    !(collects || writes || method == "doExecuteBroadcast" || consumer.contains("SparkConnectPlanExecution"))
}

object Caller {
  private val Adaptive = classOf[AdaptiveSparkPlanExec].getName
  private val Entrances =
    Set(
      "executeCollect",
      "executeTake",
      "executeTail",
      "doExecute",
      "doExecuteColumnar",
      "doExecuteBroadcast",
      "finalPhysicalPlan")
  private val Plumbing =
    Seq(
      Adaptive,
      "org.apache.spark.sql.execution.SparkPlan",
      "org.apache.spark.rdd.RDDOperationScope",
      "org.apache.spark.util.",
      "scala.")

  def ofThisThread: Caller = {
    val (inside, outside) =
      new Throwable().getStackTrace.span(call => call.getClassName != Adaptive || !Entrances(call.getMethodName))
    Caller(
      outside.headOption.fold("")(_.getMethodName),
      outside.map(_.getClassName).find(name => !Plumbing.exists(name.startsWith)).mkString,
      isLastStage = outside.nonEmpty && !inside.exists(_.getMethodName == "newQueryStage"))
  }
}
