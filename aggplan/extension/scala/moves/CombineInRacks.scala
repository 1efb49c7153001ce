package org.apache.spark.sql.aggplan

import org.apache.spark.ShuffleDependency
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.expressions.aggregate.{Final, PartialMerge}
import org.apache.spark.sql.catalyst.plans.physical.{HashPartitioning, SinglePartition}
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.aggregate.{
  BaseAggregateExec,
  HashAggregateExec,
  ObjectHashAggregateExec,
  SortAggregateExec
}

/**
 * Merges the partial results under an aggregate in each host, rack or zone, so that a key leaves it once.
 * Spark's own aggregate does the merging. The stage then reads the last level with stock's partitions.
 */
object CombineInRacks extends StageMove {
  override def apply(plan: SparkPlan, stage: Stage): SparkPlan = stage.rewrite(plan) {
    case (aggregate: BaseAggregateExec, _) if stage.run.settings.allows("combine") =>
      PlannedRead.under(aggregate.child).filter(holdsPartialResults(_, aggregate)).fold[SparkPlan](aggregate) { read =>
        val input = merging(aggregate, read) match {
          case Some(merge) =>
            combined(read, stage, child => merge.withNewChildren(Seq(PlannedRead.put(aggregate.child, child))))
          case None => read.input.declining(
              s"aggplan combines only Spark's own hash and sort aggregates. This one is ${aggregate.nodeName}.")
        }
        aggregate.withNewChildren(Seq(PlannedRead.put(aggregate.child, read.replaced(input))))
      }
  }

  def merger(read: PlannedRead, stage: Stage)(operators: SparkPlan => SparkPlan): Merger = new Merger {
    override def speed: Double = KeyedPlanner.SqlSpeed

    override def merged(pairs: RDD[Product2[Any, Any]], isSample: Boolean): ShuffleDependency[_, _, _] =
      stage.shuffled(read, pairs)(operators)
  }

  private def combined(read: PlannedRead, stage: Stage, operators: SparkPlan => SparkPlan): Input = {
    val input = read.input
    val Combined(shuffle, outcome) =
      input.shuffle.remember("combine")(new Combine(stage.run).apply(input.shuffle, merger(read, stage)(operators)))
    input.copy(layout = input.layout.copy(shuffle = shuffle), outcome = input.outcome + outcome)
  }

  /** An aggregate with no functions has no mode to tell that, so the columns are checked too. */
  private def holdsPartialResults(read: PlannedRead, aggregate: BaseAggregateExec): Boolean = {
    val keys = aggregate.groupingExpressions
    val buffers = aggregate.aggregateExpressions.flatMap(_.aggregateFunction.aggBufferAttributes)
    read.input.layout.isWhole && (read.input.keyed == SinglePartition || read.input.keyed.isInstanceOf[
      HashPartitioning]) &&
    aggregate.requiredChildDistributionExpressions.isDefined &&
    aggregate.aggregateExpressions.forall(function => function.mode == Final || function.mode == PartialMerge) &&
    read.output.size == keys.size + buffers.size && keys.zip(read.output).forall { case (key, column) =>
      key.semanticEquals(column)
    }
  }

  /** The same aggregate, but giving partial results in the form in which it takes them. */
  private def merging(aggregate: BaseAggregateExec, read: PlannedRead): Option[SparkPlan] = {
    val functions = aggregate.aggregateExpressions.map(_.copy(mode = PartialMerge))
    val buffers = functions.flatMap(_.aggregateFunction.aggBufferAttributes)
    Some(aggregate).collect {
      case hash: HashAggregateExec =>
        hash.copy(aggregateExpressions = functions, aggregateAttributes = buffers, resultExpressions = read.output)
      case hash: ObjectHashAggregateExec =>
        hash.copy(aggregateExpressions = functions, aggregateAttributes = buffers, resultExpressions = read.output)
      case sort: SortAggregateExec =>
        sort.copy(aggregateExpressions = functions, aggregateAttributes = buffers, resultExpressions = read.output)
    }
  }
}
