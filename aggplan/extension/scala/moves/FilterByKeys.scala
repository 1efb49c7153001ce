package org.apache.spark.sql.aggplan

import scala.collection.mutable

import org.apache.spark.sql.catalyst.expressions.AttributeSet
import org.apache.spark.sql.execution.{SortExec, SparkPlan}
import org.apache.spark.sql.execution.adaptive.ExchangeQueryStageExec
import org.apache.spark.sql.execution.joins.BaseJoinExec

/**
 * Each rack drops the rows that a join would drop, before they leave it.
 *
 * A filter holds the real keys of another table: the other side of the join, or one that is joined further up.
 * What is left is written with stock's partitioning, and read with stock's partitions.
 */
object FilterByKeys extends StageMove {
  override def apply(plan: SparkPlan, stage: Stage): SparkPlan = {
    // Spark may run a stage once for two parts of a query. A filter from one part must not make it run twice.
    lazy val links =
      stage.query.whole.filter(_ => stage.freedom == Freedom.Any).map(new KeyLinks(_)).filterNot { found =>
        Stage.reads(plan).flatMap(_.input.stage).forall(found.isReused)
      }
    if (!stage.run.settings.allows("filter")) plan
    else stage.rewrite(plan) {
      case (operator, above) if !operator.isInstanceOf[SortExec] && !operator.isInstanceOf[Explained] =>
        // The smaller side goes first, since its keys are the cheaper to send.
        val order = operator.children.zipWithIndex.flatMap { case (child, side) =>
          PlannedRead.under(child).map(_.input.shuffle.bytes -> side)
        }.sorted
        order.map(_._2).foldLeft(operator) { (current, side) =>
          val sides = new Sides(current, above, stage)
          val read = sides.reads(side).get
          if (Joins.canShrink(read) && stage.run.matters(read.input.shuffle.bytes))
            sides.replaced(side, read.replaced(filtered(current, sides, side, links, stage)))
          else current
        }
    }
  }

  private def filtered(operator: SparkPlan, sides: Sides, side: Int, links: Option[KeyLinks], stage: Stage): Input = {
    import stage.run
    val read = sides.reads(side).get
    val isForced = run.settings.forces("filter")
    val direct = otherSide(operator, sides, side, run)
    val own: Option[ExchangeQueryStageExec] = read.input.stage.filter(_ => read.input.tried.isEmpty)
    if (direct.forall(source => read.input.tried(source.id)) && !own.exists(leaf => links.exists(_.of(leaf).nonEmpty)))
      return read.input

    val planner = sides.planner
    // At best no row is left, and building the filter is one more job.
    val atBest = planner.afterShrinking(side, 0) + Traffic.waiting(Cluster.StageSeconds)
    if (!isForced && !planner.isWorth(atBest))
      return read.input.declining(Wording.declined(Filtering, run.cluster, run.goal, planner.traffic, atBest))

    val table = Table.of(read, run)
    val filters = new Filters(run, links, table, run.cluster.crossing(planner.traffic))
    val transferred = own.toSeq.flatMap(filters.sourcesOf(
      _,
      Set.empty,
      link => direct.isDefined && sides.reads.flatten.exists(_.input.stage.contains(link.source))))
    val sources = (direct.toSeq ++ transferred).filterNot(source => read.input.tried(source.id)).sortBy(
      _.table.rows).take(Filters.MostSources)
    val input = read.input.copy(tried = read.input.tried ++ sources.map(_.id))
    if (sources.isEmpty) return input

    val samples = filters.sample(table, sources)
    val weighed = mutable.Map(Seq.empty[Any] -> planner.traffic)
    def traffic(chosen: Seq[Candidate]): Traffic = weighed.getOrElseUpdate(
      chosen.map(_.source.id), {
        val making = chosen.map(candidate => planner.filter(candidate.keyCount, candidate.source.table.bytes))
        planner.afterShrinking(side, share(chosen, samples.head.length)) + Traffic.total(making)
      })
    def bestOf(candidates: Seq[Candidate]): Seq[Candidate] =
      if (isForced) candidates
      else (0 to candidates.size).flatMap(candidates.combinations).filter(chosen =>
        chosen.isEmpty || planner.isWorth(traffic(chosen)))
        .minBy(chosen => run.goal.rank(traffic(chosen), chosen.size))
    val candidates = sources.zip(samples).foldLeft(Seq.empty[Candidate]) { case (found, (source, sample)) =>
      if (isForced || run.goal.isWorth(run.cluster, traffic(bestOf(found)), atBest))
        found ++ filters.probe(table, source, sample, Set.empty)
      else found
    }
    val chosen = bestOf(candidates)
    val built = chosen.flatMap(candidate => filters.build(table, candidate.source, candidate.narrowing))
    if (built.isEmpty) return input.declining("By a sample, a filter would drop too few rows to pay for itself.")

    val level = run.inRacks(input.shuffle)
    val label = s"filter in ${run.places(level)}"
    val (left, ran) =
      input.shuffle.remember(("filter", built))(run.level(input.shuffle, level, run.shares(level), label) { pairs =>
        stage.shuffled(read, pairs)(rows =>
          Rows(rows.output, rows.execute().mapPartitionsInternal(KeyTasks.filtering(built))))
      })
    input.stage.foreach(Table.noteFiltered(_, left))
    val kept = share(chosen, samples.head.length)
    val reason =
      s"In a sample, ${Wording.figure(100 * kept)}% of the rows pass. ${Wording.saving(run.cluster, planner.traffic, traffic(chosen))}"
    input.after(
      Move("filter", label, reason, Seq(ran.copy(plannedBytes = input.shuffle.bytes * kept))),
      input.layout.copy(shuffle = left))
  }

  /** The join's own keys may be any expressions, since both sides were shuffled by them already. */
  private def otherSide(operator: SparkPlan, sides: Sides, side: Int, run: Run): Option[KeySource] = operator match {
    case join: BaseJoinExec if Joins.isShuffled(join) && Joins.dropsUnmatched(join, side) =>
      val pairs = Joins.keys(join, side).zip(Joins.keys(join, 1 - side)).filter { case (own, theirs) =>
        own.dataType == theirs.dataType && Expressions.hashesAsItCompares(
          own.dataType) && own.deterministic && theirs.deterministic
      }
      for {
        other <- sides.reads(1 - side) if pairs.nonEmpty && !Expressions.callsUser(join)
        table = Table.of(other, run)
        if table.isRepeatable && Lineage.isRepeatable(other, AttributeSet(pairs.flatMap(_._2.references)))
      } yield KeySource(pairs.map(_._1), table, pairs.map(_._2))
    case _ => None
  }

  private def share(chosen: Seq[Candidate], sampled: Int): Double = {
    val matching = (chosen.map(_.passes).reduce(_ & _).size + 0.5) / (sampled + 0.5)
    matching + (1 - matching) * JoinPlanner.FalsePositives
  }

  private val Filtering = "A filter"
}
