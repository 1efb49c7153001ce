package org.apache.spark.sql.aggplan

import org.apache.spark.sql.catalyst.expressions.AttributeSet
import org.apache.spark.sql.catalyst.plans.Inner
import org.apache.spark.sql.execution.{FilterExec, ProjectExec, SortExec, SparkPlan}
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec
import org.apache.spark.sql.execution.joins.BaseJoinExec

/** The reads right under an operator, in the terms of the cost model. */
final class Sides(operator: SparkPlan, above: List[Step], stage: Stage) {
  import stage.run

  val reads: Seq[Option[PlannedRead]] = operator.children.map(PlannedRead.under)

  def bytes: Double = reads.flatten.map(_.input.shuffle.bytes).sum

  lazy val planner: JoinPlanner = {
    val sides = reads.indices.map { side =>
      reads(side).fold(JoinSide(Map.empty)) { read =>
        val result = if (whyMustMove(side).isEmpty) resultBytes(side) else None
        JoinSide(
          run.bytesByMachine(read.input.shuffle),
          result.isDefined,
          read.input.isPartitioned,
          result.getOrElse(0))
      }
    }
    JoinPlanner(run.cluster, sides, reads.flatten.head.input.shares.size, run.goal)
  }

  def replaced(side: Int, read: SparkPlan): SparkPlan =
    operator.withNewChildren(operator.children.updated(side, PlannedRead.put(operator.children(side), read)))

  /** Why the join cannot run beside this side, if that is so. */
  def whyMustMove(side: Int): Option[String] = (operator, reads.flatten) match {
    case (join: BaseJoinExec, Seq(_, _)) if Joins.isShuffled(join) && run.settings.allows("place") =>
      val copied = reads(1 - side).get
      if (!Joins.splits(join, side)) Some("This type of join cannot take its larger side in parts.")
      else if (stage.freedom != Freedom.Any) Some("A later step can tell the join's partitions apart.")
      else if (!copied.input.layout.isWhole) Some("Both sides are skewed.")
      else if (!Lineage.isRepeatable(copied, copied.outputSet))
        Some("The smaller side may differ if it is computed again, so it is read only once.")
      else if (resultBytes(side).isEmpty) Some("A later operator needs the join's partitions.")
      else None
    case _ => Some("Only a join of two shuffles can run in place.")
  }

  /** At most this much must be shuffled again if the side stays. None if there is no such bound, or no way to do it. */
  private def resultBytes(side: Int): Option[Double] = Need.of(above) match {
    case Need.Nothing => Some(0)
    case Need.Everything => None
    case Need.Keys(path) =>
      val part = path.last.parent.children(path.last.child)
      val inputs = reads.flatten
      val bytesPerWidth = bytes / math.max(inputs.map(read => read.input.shuffle.rows * width(read)).sum, 1)
      resultRows(operator.asInstanceOf[BaseJoinExec], side, path.init.map(_.parent))
        .filter(_ => stage.canWrite(part)).map(rows => math.max(rows * width(part) * bytesPerWidth, 1))
  }

  private def resultRows(join: BaseJoinExec, side: Int, path: Seq[SparkPlan]): Option[Double] = {
    val (staying, copied) = (reads(side).get, reads(1 - side).get)
    val ofCopiedRow = copied.outputSet ++ AttributeSet(Joins.keys(join, side).filter(_.children.isEmpty))
    val racks = run.cluster.workers.map(run.cluster.placeOf(run.cluster.outerTier, _)).distinct.size
    path.filterNot(node =>
      node.isInstanceOf[ProjectExec] || node.isInstanceOf[FilterExec] || node.isInstanceOf[SortExec]) match {
      case Seq() | Seq(_: BaseAggregateExec) if Joins.onlyLooksUp(join) => Some(staying.input.shuffle.rows.toDouble)
      case Seq(aggregate: BaseAggregateExec)
          if join.joinType == Inner && aggregate.groupingExpressions.forall(_.references.subsetOf(ofCopiedRow)) =>
        Some(copied.input.shuffle.rows.toDouble * racks)
      case _ => if (run.settings.forces("place")) Some(0) else None
    }
  }

  private def width(plan: SparkPlan): Double = plan.output.map(_.dataType.defaultSize).sum.toDouble
}
