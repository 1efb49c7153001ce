package org.apache.spark.sql.aggplan

import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.joins.BaseJoinExec

/**
 * A join's side that is no shuffle, such as a final aggregate, is run first and written as one.
 * Its size and its keys are then known, so the other side can be filtered by them, or can stay where it is.
 */
object WriteJoinSide extends StageMove {
  override def apply(plan: SparkPlan, stage: Stage): SparkPlan = stage.rewrite(plan) {
    case (join: BaseJoinExec, above) if Joins.isShuffled(join) =>
      val sides = new Sides(join, above, stage)
      sides.reads.indexWhere(_.isEmpty) match {
        case side if side >= 0 && sides.reads(1 - side).isDefined && isWorthWriting(join, side, sides, stage) =>
          written(join, side, sides, stage)
        case _ => join
      }
  }

  private def isWorthWriting(join: BaseJoinExec, side: Int, sides: Sides, stage: Stage): Boolean = {
    val settings = stage.run.settings
    val other = sides.reads(1 - side).get
    val inner = Stage.reads(join.children(side)).map(_.input)
    val helps = Seq(
      "filter" -> Joins.dropsUnmatched(join, 1 - side),
      "place" -> (Joins.splits(join, 1 - side) && stage.freedom == Freedom.Any)).filter(_._2).map(_._1)
    def pays =
      stage.run.matters(other.input.shuffle.bytes) && inner.map(_.shuffle.bytes).sum <= 2 * other.input.shuffle.bytes &&
        sides.planner.isWorth(sides.planner.afterShrinking(1 - side, 0) + Traffic.waiting(2 * Cluster.StageSeconds))
    helps.exists(settings.allows) && Joins.canShrink(other) && inner.nonEmpty && inner.forall(_.layout.isWhole) &&
    (helps.exists(settings.forces) || pays) && stage.canWrite(join.children(side))
  }

  /** Each task of the join then runs in the rack that has its part of the written side, as if that had not left the stage. */
  private def written(join: BaseJoinExec, side: Int, sides: Sides, stage: Stage): SparkPlan = {
    val cluster = stage.run.cluster
    val part = join.children(side)
    val other = sides.reads(1 - side).get
    def beside(shuffle: Written, shares: Seq[Share]): Seq[Share] =
      shares.zip(stage.run.outputs(shuffle)).map { case (share, output) =>
        share.copy(machines = cluster.workersIn(cluster.placeOf(cluster.outerTier, output.machine)))
      }
    val planned = PlanStage.moves(part, stage.copy(freedom = Freedom.SamePartitions))
    val readBack = stage.write(part, planned, other.input.layout, "write a side of a join") { input =>
      assert(input.shuffle.maps == input.shares.size, "the sides of a join have different partitions")
      input.copy(
        layout = Layout(input.shuffle, beside(input.shuffle, input.shares)),
        kind = "join",
        isPartitioned = true)
    }
    val partner = other.input.layout.copy(shares = PlannedRead.under(readBack).get.input.shares)
    val children =
      Seq(readBack, PlannedRead.put(join.children(1 - side), other.replaced(other.input.copy(layout = partner))))
    join.withNewChildren(if (side == 0) children else children.reverse)
  }
}
