package org.apache.spark.sql.aggplan

import org.apache.spark.ShuffleDependency
import org.apache.spark.rdd.RDD

/** What merges the partial results of one kind of aggregation. */
trait Merger {

  /** The bytes of compressed shuffle that one core merges in a second. */
  def speed: Double

  /** From a shuffle's (partition, value) pairs, to a shuffle of their merges with the same partitioning. */
  def merged(read: RDD[Product2[Any, Any]], isSample: Boolean): ShuffleDependency[_, _, _]
}

/** The shuffle that the reducers are to read, and what was done or why nothing was. */
final case class Combined(shuffle: Written, outcome: Outcome)

/**
 * Adds levels of merges between a shuffle's maps and its reducers, where that pays.
 *
 * Each level is a finished shuffle before any reducer is pointed at it. If anything goes wrong before that, they read
 * stock's shuffle, and so give stock's result or stock's error.
 */
final class Combine(run: Run) {
  import run.{cluster, goal, settings}

  def apply(stock: Written, merger: Merger): Combined = {
    def unchanged(reason: String): Combined = Combined(stock, Outcome.unchanged(reason))
    if (stock.bytes == 0) return unchanged("The maps wrote nothing.")
    if (!run.matters(stock.bytes)) return unchanged(Wording.tooSmall("Combining", goal))
    if (settings.observe) return unchanged(observe(stock, merger))

    def planner(merged: Seq[Double] => Double) =
      new KeyedPlanner(cluster, run.outputs(stock), stock.keys, merged, merger.speed)
    val atBest = planner(KeyedPlanner.SameKeys)
    val forced = settings.levels.orElse(Some(Seq(cluster.outerTier)).filter(_ => settings.forces("combine")))
    if (forced.isEmpty && settings.plan.isEmpty && atBest.best(goal).levels.isEmpty) {
      return Combined(stock, declined(atBest, "Even if all maps had the same keys, combining"))
    }
    val sampled = planner(sample(
      stock,
      forced.getOrElse(atBest.tiers).map(tier => atBest.withTiers(Seq(tier)).levels.head),
      merger))
    val (plan, why) = (settings.plan, forced) match {
      case (Some(saved), _) => (sampled.modelled(saved.map(fitted(_, run.outputs(stock)))), "The plan was given. ")
      case (_, Some(tiers)) => (sampled.withTiers(tiers), "The levels were given. ")
      case _ => (sampled.best(goal), "")
    }
    if (plan.levels.isEmpty) Combined(stock, declined(sampled, "By a sample of the keys, combining"))
    else {
      val (merged, levels) = follow(stock, plan, merger)
      val steps = plan.levels.map(level => s"combine in ${run.places(level)}")
      val move =
        Move("combine", steps.mkString(", then "), why + Wording.saving(cluster, sampled.stock, plan.traffic), levels)
      Combined(
        merged,
        Outcome(Seq(move), sampled.stock, plan.traffic).copy(
          notes = overBudget(plan),
          costWouldSave = costWouldSave(sampled, plan)))
    }
  }

  /** Merges one range of keys for real, since keys alone would not show whether values grow as they merge. */
  def trial(
      shuffle: Written,
      groups: Seq[Share],
      merger: Merger,
      description: String = "sample keys"): Seq[(Seq[Double], Double)] = {
    val range = shuffle.keys.sample
    val shares = groups.map(_.copy(range = range))
    val merged = merger.merged(run.read(shuffle, shares, inOrder = true), isSample = true)
    val made = run.write(merged, shuffle, shares.map(_.machines.headOption.mkString), description)
    val sizes = shuffle.bytesIn(range).toVector
    shares.map(_.maps.toSeq.flatten.map(sizes)).zip(made.mapBytes)
  }

  /** The largest and the median group of a level, each as one task. */
  def typicalGroups(level: Level): Seq[Share] = {
    val bySize = level.groups.sortBy(-_.members.size)
    run.shares(level.copy(groups = Seq(bySize.head, bySize(bySize.size / 2)).distinct.map(group =>
      group.copy(slices = group.slices.take(1)))))
  }

  private def sample(stock: Written, levels: Seq[Level], merger: Merger): SampledMerges =
    new SampledMerges(if (levels.isEmpty) Nil else trial(stock, levels.flatMap(typicalGroups), merger))

  private def follow(stock: Written, plan: Levels, merger: Merger): (Written, Seq[LevelRun]) = {
    var shuffle = stock
    var mapsOf: MapOutput => Seq[Int] = output => Seq(output.index)
    val levels = for (level <- plan.levels) yield {
      val (made, ran) =
        run.level(shuffle, level, run.shares(level, mapsOf), s"combine in ${run.places(level)}")(merger.merged(
          _,
          isSample = false))
      val firstTasks = level.groups.scanLeft(0)(_ + _.slices.size)
      val tasksOf = level.groups.zip(firstTasks).flatMap { case (group, first) =>
        group.members.map(_.index -> (first until first + group.slices.size))
      }.toMap
      shuffle = made
      mapsOf = output => tasksOf(output.index)
      ran
    }
    (shuffle, levels)
  }

  /**
   * One level of a saved plan. An output takes the place of one that the plan has on its machine, or else in its rack.
   * If the plan has nothing in that rack, the output is merged only with those of its machine.
   */
  private def fitted(merges: Seq[SavedMerge], outputs: Seq[MapOutput]): (String, Seq[(String, Seq[MapOutput])]) = {
    val mergeOf = merges.flatMap(merge => merge.from.map(_ -> merge)).toMap
    val inRack = mergeOf.keys.toSeq.sorted.groupBy(cluster.placeOf("rack", _))
    val groups = Amounts.grouped(outputs) { output =>
      val standIn = Some(output.machine).filter(mergeOf.contains).orElse(inRack.get(cluster.placeOf(
        "rack",
        output.machine)).map(_.head))
      standIn.fold(SavedMerge(output.machine, Nil))(mergeOf)
    }
    def isOnOneMachine(members: Seq[MapOutput]): Boolean = members.forall(_.machine == members.head.machine)
    val tier = if (groups.forall(group => isOnOneMachine(group._2))) "host" else "rack"
    tier -> groups.map { case (merge, members) =>
      (if (isOnOneMachine(members)) members.head.machine else cluster.placeOf("rack", merge.host)) -> members
    }
  }

  /** Merges some partitions of all maps, and of ever fewer. `aggplan advise` reads the sizes from the event log. */
  private def observe(stock: Written, merger: Merger): String = {
    val maps = run.outputs(stock).filter(_.bytes > 0).sortBy(_.machine).map(_.index)
    val counts = (1 to 6).map(step => math.pow(maps.size.toDouble, step / 6.0).round.toInt).filter(_ > 1).distinct
    if (counts.isEmpty) "Only one map wrote anything, so there is no overlap to observe."
    else {
      trial(stock, counts.map(count => Share.of(maps.take(count), 0 until 0)), merger, "observe keys")
      "It ran as stock. A sample of its keys was merged, for aggplan advise."
    }
  }

  private def declined(planner: KeyedPlanner, move: String): Outcome = {
    val reason =
      if (planner.tiers.isEmpty) s"No host or ${cluster.rackNoun} has two map outputs that must leave it."
      else Wording.declined(move, cluster, goal, planner.stock, planner.best(Goal("cost", 0)).traffic)
    val plan = Levels(Nil, planner.stock)
    Outcome(Nil, planner.stock, planner.stock, Seq(reason), overBudget(plan), costWouldSave(planner, plan))
  }

  private def overBudget(plan: Levels): Seq[String] = {
    def cost(amount: Double): String = (if (cluster.priced) "$" else "") + Wording.figure(amount)
    if (plan.traffic.cost <= goal.budget) Nil
    else Seq(s"The shuffle has a modelled cost of ${cost(plan.traffic.cost)}, and the budget is ${cost(goal.budget)}.")
  }

  private def costWouldSave(planner: KeyedPlanner, plan: Levels): Double =
    if (!cluster.priced || settings.objective.isDefined || settings.ignoresSize) 0
    else math.max(plan.traffic.cost - planner.best(goal.copy(objective = "cost")).traffic.cost, 0)
}
