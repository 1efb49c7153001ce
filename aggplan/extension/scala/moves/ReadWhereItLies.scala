package org.apache.spark.sql.aggplan

import org.apache.spark.sql.catalyst.plans.physical.UnknownPartitioning
import org.apache.spark.sql.execution.SparkPlan

/**
 * Where adaptive execution has turned a join into a broadcast join, the streamed side has been shuffled for nothing.
 * Spark's "local" read of it gives a task the maps of several hosts. This gives each task the maps of its own rack.
 */
object ReadWhereItLies extends StageMove {
  override def apply(plan: SparkPlan, stage: Stage): SparkPlan = stage.rewrite(plan) {
    case (read: PlannedRead, above)
        if read.input.isLocalRead && read.input.kind == "join" && stage.run.settings.allows("place") =>
      placed(read.input, above, stage) match {
        case Left(reason) => read.replaced(read.input.declining(reason))
        case Right(input) => read.replaced(input, partitioning = UnknownPartitioning(input.shares.size))
      }
  }

  private def placed(input: Input, above: List[Step], stage: Stage): Either[String, Input] = {
    import stage.run
    if (!run.matters(input.shuffle.bytes)) return Left(Wording.tooSmall(Reading, run.goal))
    if (stage.freedom != Freedom.Any || Need.of(above) != Need.Nothing)
      return Left("A later step needs Spark's own partitions.")
    val planner = JoinPlanner(
      run.cluster,
      Seq(JoinSide(run.bytesByMachine(input.shuffle), mayStay = true)),
      input.shares.size,
      run.goal)
    val inRacks = planner.placements.filter(_.tier == run.cluster.outerTier).sortBy(-_.sites.size).headOption
    val move = for {
      placement <- inRacks
      shares = JoinInPlace.inSites(input, placement, stage, keepsRanges = false)
      if !JoinInPlace.makesMoreFiles(shares, input, above, stage)
    } yield {
      val label = s"read where it lies, in ${Wording.count(placement.sites.size, run.cluster.noun(placement.tier))}"
      input.after(Move("place", label, "Its join has become a broadcast join."), Layout(input.shuffle, shares))
    }
    move.toRight(s"$Reading would save nothing, or write more files than stock does.")
  }

  private val Reading = "Reading it where it lies"
}
