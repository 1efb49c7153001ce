package org.apache.spark.sql.aggplan

import org.apache.spark.sql.catalyst.expressions.Expression
import org.apache.spark.sql.catalyst.plans._
import org.apache.spark.sql.catalyst.plans.physical.HashPartitioning
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.joins._

/** What each type of join allows. Side 0 is the left, and side 1 the right. */
object Joins {
  def isShuffled(plan: SparkPlan): Boolean =
    plan.isInstanceOf[SortMergeJoinExec] || plan.isInstanceOf[ShuffledHashJoinExec]

  def keys(join: BaseJoinExec, side: Int): Seq[Expression] = if (side == 0) join.leftKeys else join.rightKeys

  /** Whether the join asks only whether a left row has a match. */
  def onlyLooksUp(join: BaseJoinExec): Boolean = join.joinType match {
    case LeftSemi | LeftAnti | _: ExistenceJoin => true
    case _ => false
  }

  /** Whether each row of the side is judged alone, so that the side can be joined in parts. */
  def splits(join: BaseJoinExec, side: Int): Boolean = join.joinType match {
    case _: InnerLike => true
    case RightOuter => side == 1
    case other => side == 0 && (other == LeftOuter || onlyLooksUp(join))
  }

  /** Whether a row of the side that has no match changes nothing. `NOT IN` also asks whether its side has a null, or any row. */
  def dropsUnmatched(join: BaseJoinExec, side: Int): Boolean = join match {
    case notIn: BroadcastHashJoinExec if notIn.isNullAwareAntiJoin => false
    case _ => join.joinType match {
        case _: InnerLike | LeftSemi => true
        case RightOuter => side == 0
        case other => side == 1 && (other == LeftOuter || onlyLooksUp(join))
      }
  }

  /** Whether another shuffle may take this read's place. */
  def canShrink(read: PlannedRead): Boolean =
    read.input.layout.isWhole && read.input.keyed.isInstanceOf[
      HashPartitioning] && !read.input.isPartitioned && read.input.shuffle.bytes > 0
}
