package org.apache.spark.sql.aggplan

import scala.collection.mutable

/** What one map wrote. */
final case class MapOutput(index: Int, machine: String, executor: String, bytes: Double)

/** One task of a group. It merges these partitions. */
final case class Slice(machine: String, range: Range)

/** The map outputs of one place, merged into one partial result of about `bytes`. */
final case class Group(place: String, members: Seq[MapOutput], slices: Seq[Slice], bytes: Double)

final case class Level(tier: String, groups: Seq[Group])

final case class Levels(levels: Seq[Level], traffic: Traffic)

/**
 * Merged sizes from a few real merges, each given as the sizes of its inputs and its own.
 * A merge of n outputs keeps the share of its input that those merges kept at about that n.
 */
final class SampledMerges(merges: Seq[(Seq[Double], Double)]) extends (Seq[Double] => Double) {
  private val points: Seq[(Double, Double)] = {
    val kept = for ((inputs, size) <- merges; count = inputs.count(_ > 0) if count > 1 && size > 0) yield {
      val share = size / inputs.sum
      // Fewer and larger blocks compress a little better, which is no saving to plan on.
      count -> (if (share < 0.85) share else 1.0)
    }
    ((1 -> 1.0) +: kept).groupBy(_._1).toSeq.sortBy(_._1).map { case (count, shares) =>
      (math.log(count.toDouble), math.log(shares.map(_._2).sum / shares.size))
    }
  }

  def apply(sizes: Seq[Double]): Double = {
    val x = math.log(math.max(sizes.count(_ > 0), 1).toDouble)
    val between = points.zip(points.tail).collectFirst {
      case ((x0, y0), (x1, y1)) if x <= x1 => y0 + (y1 - y0) * (x - x0) / (x1 - x0)
    }
    sizes.sum * math.exp(between.getOrElse(points.last._2))
  }
}

/**
 * Which levels a shuffle gets, which machines merge, and how its keys are split among them.
 * It is the twin of Python's `KeyedPlanner`.
 *
 * @param merged the size of a merge of outputs of these sizes
 * @param speed the bytes that one core merges in a second
 */
final class KeyedPlanner(
    cluster: Cluster,
    outputs: Seq[MapOutput],
    keys: KeyRanges,
    merged: Seq[Double] => Double,
    speed: Double) {

  private val reducers = cluster.reducers(keys.count)
  private val members: Map[String, Seq[(String, Seq[MapOutput])]] =
    Cluster.Tiers.map(tier => tier -> Amounts.grouped(outputs)(placeOf(tier, _))).toMap

  /** Those that merge more than the tier below, where the result must travel. Lowest first. */
  val tiers: Seq[String] = Cluster.Tiers.foldLeft(Seq.empty[String]) { (chosen, tier) =>
    val places = members(tier).map(_._1)
    val hosts = members("host").size
    val travels =
      if (tier == "executor") places.size > hosts && hosts > 1
      else (places ++ reducers.keys.map(cluster.placeOf(tier, _))).distinct.size > 1
    if (travels && places.size < chosen.lastOption.fold(outputs.size)(members(_).size)) chosen :+ tier else chosen
  }

  lazy val stock: Traffic = withTiers(Nil).traffic

  private lazy val options: Seq[Levels] = (0 to tiers.size).flatMap(tiers.combinations).map(withTiers)

  /** The best choice of levels within the budget, or else the cheapest. */
  def best(goal: Goal): Levels =
    options
      .filter(option => option.levels.isEmpty || goal.savesEnough(cluster, stock, option.traffic))
      .minBy(option => (math.max(option.traffic.cost, goal.budget), goal.rank(option.traffic, option.levels.size)))

  def withTiers(chosen: Seq[String]): Levels = modelled(chosen.map(tier => tier -> members(tier)))

  /** Levels whose groups are given, each by its place and its members. A level takes in the one before. */
  def modelled(groupings: Seq[(String, Seq[(String, Seq[MapOutput])])]): Levels = {
    // Each partial result is filed under one of its maps, as the bytes that each machine holds.
    val held = mutable.Map(outputs.map(output => output.index -> Map(output.machine -> output.bytes)): _*)
    val stages = for ((tier, groups) <- groupings) yield {
      val merges = for ((place, inputs) <- groups) yield {
        val read = Amounts.total(inputs.flatMap(input => held.remove(input.index)).flatten)
        val group = Group(place, inputs, slices(tier, place, read), merged(inputs.map(_.bytes)))
        val shares = Amounts.total(group.slices.map(slice => slice.machine -> keys.share(slice.range)))
        held(inputs.head.index) = Amounts.scaled(shares, group.bytes)
        (group, Transfer(read, shares))
      }
      val tasks = Amounts.total(merges.flatMap(_._1.slices).map(_.machine -> 1.0))
      (Level(tier, merges.map(_._1)), stage(merges.map(_._2), tasks) + Traffic.waiting(Cluster.StageSeconds))
    }
    val reducing = reducers.map { case (machine, share) => machine -> math.ceil(share * keys.count - 1e-9) }
    val last = stage(Seq(Transfer(Amounts.total(held.values.toSeq.flatten), reducers)), reducing)
    Levels(stages.map(_._1), Traffic.total(stages.map(_._2)) + last)
  }

  /** Tasks fetch their input, and then merge it. */
  private def stage(transfers: Seq[Transfer], tasks: Map[String, Double]): Traffic = {
    val read = Amounts.total(transfers.flatMap(t => Amounts.scaled(t.shares, t.sent.values.sum)))
    val merging = read.map { case (machine, bytes) =>
      bytes / (speed * math.max(math.min(tasks(machine), coresOf(machine).toDouble), 1))
    }
    cluster.traffic(transfers) + Traffic.waiting(Amounts.most(merging))
  }

  private def slices(tier: String, place: String, read: Map[String, Double]): Seq[Slice] = {
    // What lies on one machine gains nothing by travelling to its neighbours.
    val neighbours = if (read.size > 1) cluster.workersIn(place) else Nil
    val machines = (if (neighbours.isEmpty) read.keys.toSeq.sorted else neighbours).sortBy(-read(_))
    val cores = Amounts.inTurn(machines.map(machine => Seq.fill(coresOf(machine))(machine)))
    val sharers = if (tier == "executor") executorsOn(cores.head).toInt else 1
    // A task that merges for less time than it takes to start would be a waste.
    val wanted = math.ceil(read.values.sum / (speed * Cluster.StageSeconds)).toInt
    val count = math.max(Seq(wanted, cores.size / sharers, keys.count).min, 1)
    cores.zip(keys.split(count)).map { case (machine, range) => Slice(machine, range) }
  }

  private lazy val executorsOn = Amounts.total(members("executor").map(_._2.head.machine -> 1.0))

  private def coresOf(machine: String): Int = cluster.coresOf.getOrElse(machine, 1)

  private def placeOf(tier: String, output: MapOutput): String =
    if (tier == "executor") output.executor else cluster.placeOf(tier, output.machine)
}

object KeyedPlanner {

  /** The bytes of compressed shuffle that one core takes through a SQL operator in a second. It is assumed. */
  val SqlSpeed = 30e6

  /** The best that merging can do: every map has the same keys. */
  val SameKeys: Seq[Double] => Double = Amounts.most
}
