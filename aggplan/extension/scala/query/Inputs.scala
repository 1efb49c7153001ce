package org.apache.spark.sql.aggplan

import org.apache.spark.MapOutputStatistics
import org.apache.spark.sql.catalyst.trees.TreeNodeTag
import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.adaptive.{AQEShuffleReadExec, ShuffleQueryStageExec}
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec
import org.apache.spark.sql.execution.exchange.ShuffleExchangeExec
import org.apache.spark.sql.execution.joins.BaseJoinExec
import org.apache.spark.sql.execution.metric.SQLShuffleWriteMetricsReporter

/** The shuffles that a stage reads, taken from Spark's plan and put back into it. */
final class Inputs(plan: SparkPlan, app: Application, settings: Settings) {
  import Inputs._

  private val stages = plan.collect { case stage: ShuffleQueryStageExec => stage }

  /** The name of an exchange that another engine runs. */
  val foreignExchange: Option[String] =
    stages.map(_.shuffle).find(_.getClass != classOf[ShuffleExchangeExec]).map(_.getClass.getSimpleName)

  lazy val shuffles: Seq[Written] = if (foreignExchange.isDefined) Nil
  else stages.flatMap(stage => stage.mapStats.map(written(stage, _, app, settings)))

  def tasks: Int = plan.collect { case read: AQEShuffleReadExec => read.partitionSpecs.size }.headOption
    .getOrElse(stages.map(_.outputPartitioning.numPartitions).foldLeft(0)(math.max))

  /** The plan with each read in the form that the moves change. */
  def planned(run: Run): SparkPlan = replaceReads(plan, "other") { (read, stage, kind) =>
    val shuffle = written(stage, stage.mapStats.get, app, settings)
    val (shares, isLocal) = read match {
      case adaptive: AQEShuffleReadExec => (adaptive.partitionSpecs.map(share).toVector, adaptive.isLocalRead)
      case _ => (Vector.tabulate(shuffle.keys.count)(partition => Share(None, partition until partition + 1)), false)
    }
    val layout = Layout(shuffle, shares)
    val input = Input(layout, Some(layout), Some(stage), stage.outputPartitioning, kind, isLocalRead = isLocal)
    PlannedRead(read, input)(read.output, read.outputPartitioning, run)
  }

  /** Spark's own plan, with the reasons that the moves gave. */
  def unchanged(weighed: SparkPlan): SparkPlan = {
    val reads = Stage.reads(weighed)
    explained(plan, app, settings)(stage =>
      reads.find(_.input.stage.exists(_ eq stage)).fold(Outcome.Empty)(_.input.outcome))
  }
}

object Inputs {
  private val Kept = TreeNodeTag[Written]("aggplan.written")

  def leftAlone(plan: SparkPlan, app: Application, settings: Settings, reason: String): SparkPlan =
    explained(plan, app, settings)(_ => Outcome.unchanged(reason))

  /** It is kept on the exchange, so that it lives as long as the query, and serves each reuse. */
  def written(
      stage: ShuffleQueryStageExec,
      statistics: MapOutputStatistics,
      app: Application,
      settings: Settings): Written = {
    val exchange = stage.shuffle.asInstanceOf[ShuffleExchangeExec]
    exchange.shuffleDependency.synchronized {
      exchange.getTagValue(Kept).getOrElse {
        val made = new Written(
          exchange.shuffleDependency,
          statistics,
          app.ledger.entry(statistics.shuffleId, settings),
          exchange.runtimeStatistics.rowCount.fold(0L)(_.toLong),
          exchange.metrics(SQLShuffleWriteMetricsReporter.SHUFFLE_BYTES_WRITTEN).value,
          metrics = exchange.readMetrics)
        exchange.setTagValue(Kept, made)
        made
      }
    }
  }

  private def explained(
      plan: SparkPlan,
      app: Application,
      settings: Settings)(outcomeOf: ShuffleQueryStageExec => Outcome): SparkPlan =
    replaceReads(plan, "other") { (read, stage, kind) =>
      val outcome = outcomeOf(stage)
      app.ledger.entry(stage.mapStats.get.shuffleId, settings).explain(kind, outcome)
      // Another engine looks for its own exchange right under its operators.
      if (kind == "other" || stage.shuffle.getClass != classOf[ShuffleExchangeExec] || Written.obstacle(
          app.sc).isDefined) read
      else Note(outcome.label, read)
    }

  /** A shuffle with no maps is left as it is. */
  private def replaceReads(
      node: SparkPlan,
      kind: String)(replace: (SparkPlan, ShuffleQueryStageExec, String) => SparkPlan): SparkPlan =
    node match {
      case AQEShuffleReadExec(stage: ShuffleQueryStageExec, _) if stage.mapStats.isDefined => replace(node, stage, kind)
      case stage: ShuffleQueryStageExec if stage.mapStats.isDefined => replace(node, stage, kind)
      case _: SortExec => node.mapChildren(replaceReads(_, kind)(replace))
      case _: BaseJoinExec => node.mapChildren(replaceReads(_, "join")(replace))
      case _: BaseAggregateExec => node.mapChildren(replaceReads(_, "sql")(replace))
      case _ => node.mapChildren(replaceReads(_, "other")(replace))
    }

  private def share(spec: ShufflePartitionSpec): Share = spec match {
    case all: CoalescedPartitionSpec => Share(None, all.startReducerIndex until all.endReducerIndex)
    case skewed: PartialReducerPartitionSpec =>
      Share.of(skewed.startMapIndex until skewed.endMapIndex, skewed.reducerIndex until skewed.reducerIndex + 1)
    case local: PartialMapperPartitionSpec =>
      Share.of(Seq(local.mapIndex), local.startReducerIndex until local.endReducerIndex)
    case local: CoalescedMapperPartitionSpec =>
      Share.of(local.startMapIndex until local.endMapIndex, 0 until local.numReducers)
  }
}
