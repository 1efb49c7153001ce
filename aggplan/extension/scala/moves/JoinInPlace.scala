package org.apache.spark.sql.aggplan

import org.apache.spark.sql.catalyst.plans.physical.UnknownPartitioning
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.joins.ShuffledHashJoinExec

/**
 * Each rack joins its own part of the larger side with all of the smaller, so that only the smaller side travels.
 *
 * A key is then in one partition for each rack. If an operator above needs it in one, the rows are shuffled again
 * just below that operator, into stock's partitions.
 */
object JoinInPlace extends StageMove {
  override def apply(plan: SparkPlan, stage: Stage): SparkPlan = visit(plan, Nil, stage).plan

  /** `lost` is the layout of a join below whose partitions this plan no longer has. */
  private final case class Visited(plan: SparkPlan, lost: Option[Layout])

  private def visit(node: SparkPlan, above: List[Step], stage: Stage): Visited = node match {
    case _: Explained => Visited(node, None)
    case _ =>
      val children =
        for ((child, index) <- node.children.zipWithIndex) yield visit(child, Step(node, index) :: above, stage) match {
          case Visited(changed, Some(layout)) if Need.needsKeys(Step(node, index)) =>
            Visited(stage.write(child, changed, layout, "shuffle the result of a join in place")(identity), None)
          case other => other
        }
      val changed = node.withNewChildren(children.map(_.plan))
      if (Joins.isShuffled(changed)) join(changed, above, stage)
      else Visited(changed, children.flatMap(_.lost).headOption)
  }

  private def join(join: SparkPlan, above: List[Step], stage: Stage): Visited = {
    import stage.run.{cluster, goal, settings}
    val sides = new Sides(join, above, stage)
    def withReads(change: (PlannedRead, Int) => SparkPlan): SparkPlan = join.withNewChildren(
      for ((child, side) <- join.children.zipWithIndex) yield sides.reads(side).fold(child)(read =>
        PlannedRead.put(child, change(read, side))))
    def declined(reason: String) = Visited(withReads((read, _) => read.replaced(read.input.declining(reason))), None)

    if (!stage.run.matters(sides.bytes)) return declined(Wording.tooSmall(Joining, goal))
    val planner = sides.planner
    val larger = planner.sides.indices.maxBy(planner.sides(_).total)
    (if (settings.forces("place")) planner.placements.headOption else planner.best) match {
      case None => declined(sides.whyMustMove(larger).getOrElse(
          Wording.declined(
            Joining,
            cluster,
            goal,
            planner.stock,
            planner.placements.headOption.fold(planner.stock)(_.traffic))))
      case Some(placement) =>
        val staying = sides.reads(placement.side).get.input
        // A hash table cannot spill, so no task may take a wider range of keys than stock's does.
        val shares = inSites(
          staying,
          placement,
          stage,
          keepsRanges = join.isInstanceOf[ShuffledHashJoinExec] || !staying.layout.isWhole)
        if (makesMoreFiles(shares, staying, above, stage))
          return declined(s"$Joining would write more files than stock does.")
        val places = Wording.count(placement.sites.size, cluster.noun(placement.tier))
        val reason = Wording.saving(cluster, planner.stock, placement.traffic).replace(
          "By the model",
          "For both sides, by the model")
        val placed = withReads { (read, side) =>
          val (label, own) = if (side == placement.side) (s"join in place in $places", shares)
          else (s"copy to the $places of a join in place", shares.map(_.copy(maps = None)))
          read.replaced(
            read.input.after(Move("place", label, reason), Layout(read.input.shuffle, own)),
            partitioning = UnknownPartitioning(shares.size))
        }
        Visited(placed, Some(staying.layout))
    }
  }

  def makesMoreFiles(shares: Seq[Share], stock: Input, above: List[Step], stage: Stage): Boolean =
    stage.query.writes && Need.of(above) == Need.Nothing && shares.size > 1.5 * stock.shares.size

  /** Tasks that read each site's own maps, about as many in all as stock has. */
  def inSites(input: Input, placement: InPlace, stage: Stage, keepsRanges: Boolean): Seq[Share] = {
    val cluster = stage.run.cluster
    val outputs = stage.run.outputs(input.shuffle)
    val shares = placement.sites.flatMap { site =>
      val machines = cluster.workersIn(site.place)
      val maps = outputs.filter(output => site.machines(output.machine)).map(_.index)
      if (keepsRanges) Amounts.grouped(input.shares)(_.range).flatMap { case (range, pieces) =>
        // Spark has cut a skewed partition into pieces. The site keeps its part of them.
        val count = math.ceil(pieces.size * site.share)
        maps.grouped(math.ceil(maps.size / count).toInt).map(Share.of(_, range, machines))
      }
      else {
        // A task that has to wait for a slot may be taken to another rack, so one wave of larger tasks is better.
        val even = input.shares.size * site.share
        val count = math.max(math.min(even.round.toInt, machines.map(cluster.coresOf).sum), math.ceil(even / 2).toInt)
        input.shuffle.keys.split(count).map(Share.of(maps, _, machines))
      }
    }
    if (!keepsRanges) Share.checkEachBlockIsReadOnce(shares, input.shuffle)
    assert(shares.flatMap(_.maps).reduce(_ | _).size == input.shuffle.maps, "a map would not be read")
    shares
  }

  private val Joining = "Joining in place"
}
