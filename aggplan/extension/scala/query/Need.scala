package org.apache.spark.sql.aggplan

import org.apache.spark.sql.catalyst.plans.InnerLike
import org.apache.spark.sql.catalyst.plans.physical.{UnknownPartitioning, UnspecifiedDistribution}
import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec
import org.apache.spark.sql.execution.command.DataWritingCommandExec
import org.apache.spark.sql.execution.datasources.WriteFilesExec
import org.apache.spark.sql.execution.joins.{BroadcastHashJoinExec, BroadcastNestedLoopJoinExec}
import org.apache.spark.sql.execution.python.EvalPythonExec

/** What the operators above one need of its partitions. */
sealed trait Need

object Need {
  case object Nothing extends Need

  /** They must stay as they are. */
  case object Everything extends Need

  /** An operator needs each key in one partition. `path` leads up to that operator, whose step is the last. */
  final case class Keys(path: List[Step]) extends Need

  def of(above: List[Step]): Need = above match {
    case Nil => Nothing
    case step :: _ if needsKeys(step) => Keys(List(step))
    case step :: rest if takesAnyPartitions(step.parent, rest.headOption) =>
      of(rest) match {
        case Keys(path) => Keys(step :: path)
        case other => other
      }
    case _ => Everything
  }

  def needsKeys(step: Step): Boolean =
    Joins.isShuffled(step.parent) || step.parent.requiredChildDistribution(step.child) != UnspecifiedDistribution

  private def takesAnyPartitions(node: SparkPlan, above: Option[Step]): Boolean = node match {
    case _: ProjectExec | _: FilterExec | _: ExpandExec | _: GenerateExec | _: EvalPythonExec | _: TakeOrderedAndProjectExec |
        _: BroadcastHashJoinExec | _: DataWritingCommandExec | _: WriteFilesExec => true
    case join: BroadcastNestedLoopJoinExec => join.joinType.isInstanceOf[InnerLike]
    case union: UnionExec => union.outputPartitioning.isInstanceOf[UnknownPartitioning]
    case aggregate: BaseAggregateExec => aggregate.aggregateExpressions.forall(Lineage.ignoresOrder)
    // Any other sort is the user's, or a write's, and orders the rows of each of stock's partitions.
    case _: SortExec => above.exists(step => step.parent.requiredChildOrdering(step.child).nonEmpty)
    case _ => false
  }
}
