package org.apache.spark.sql.aggplan

/**
 * One input of a join.
 *
 * @param bytes what each machine holds
 * @param mayStay whether the join may run beside this side, with the other copied to it
 * @param isPartitioned whether each range of keys lies in one place, so that stock would not move it
 * @param resultBytes the bytes that must be shuffled afterwards if this side stays, for an operator above
 */
final case class JoinSide(
    bytes: Map[String, Double],
    mayStay: Boolean = false,
    isPartitioned: Boolean = false,
    resultBytes: Double = 0) {

  lazy val total: Double = bytes.values.sum

  def shrunk(share: Double): JoinSide = copy(bytes = Amounts.scaled(bytes, share), resultBytes = resultBytes * share)
}

/** A place that joins a part of the side that stays: the part that lies on `machines`. */
final case class JoinSite(place: String, machines: Set[String], share: Double)

final case class InPlace(side: Int, tier: String, sites: Seq[JoinSite], traffic: Traffic)

/**
 * What the inputs of one operator send, and whether a side should stay where it is.
 *
 * With R even racks, stock sends (R - 1) / R of both sides. A join in place sends the other side
 * R - 1 times, so it wins once the side that stays is R - 1 times as large.
 */
final case class JoinPlanner(cluster: Cluster, sides: Seq[JoinSide], tasks: Int, goal: Goal) {

  lazy val stock: Traffic = {
    val reducers = cluster.reducers(tasks)
    val moving = sides.filterNot(_.isPartitioned).map(side => Transfer(side.bytes, reducers))
    cluster.traffic(moving) + working(sides.map(_.total).sum, cluster.workers)
  }

  /** Every way to join in place, the best first. */
  lazy val placements: Seq[InPlace] = {
    val tiers = if (cluster.outerTier == "host") Seq("host") else Seq("rack", "zone", "region")
    val options = for (side <- sides.indices if sides(side).mayStay; tier <- tiers; option <- inPlace(side, tier))
      yield option
    options.sortBy(option => goal.rank(option.traffic, 0))
  }

  lazy val best: Option[InPlace] = placements.find(option => goal.isWorth(cluster, stock, option.traffic))

  def traffic: Traffic = best.fold(stock)(_.traffic)

  /** With a stage before it in which each rack cuts one side down to this share. */
  def afterShrinking(side: Int, share: Double): Traffic = {
    val input = sides(side)
    val inRacks = input.bytes.groupBy { case (machine, _) => cluster.placeOf(cluster.outerTier, machine) }
    val gathering = inRacks.toSeq.map { case (place, bytes) =>
      Transfer(bytes, cluster.byCores(cluster.workersIn(place)))
    }
    cluster.traffic(gathering) + addedStage(input.total) + copy(sides =
      sides.updated(side, input.shrunk(share))).traffic
  }

  /** Making a filter: reading its source, taking the keys to the driver, and a copy for each rack. */
  def filter(keys: Double, source: Map[String, Double]): Traffic = {
    val toDriver = Amounts.scaled(Amounts.shares(source), keys * JoinPlanner.KeyBytes)
    val building =
      if (source.isEmpty) Traffic.Zero
      else cluster.traffic(Seq(Transfer(toDriver, Map(cluster.driver -> 1.0)))) + addedStage(source.values.sum)
    building + BroadcastPlanner(cluster, keys * JoinPlanner.FilterBytes, findsOwnRack = false).traffic(goal)
  }

  def isWorth(changed: Traffic): Boolean = goal.isWorth(cluster, traffic, changed)

  /** The places that hold the most keep their part. The first of them also takes in the rest. */
  private def inPlace(side: Int, tier: String): Seq[InPlace] = {
    val staying = sides(side)
    val copied = sides.patch(side, Nil, 1)
    val byPlace = Amounts.total(staying.bytes.toSeq.map { case (machine, bytes) =>
      cluster.placeOf(tier, machine) -> bytes
    })
    val holders = byPlace.keys.toSeq.filter(place => byPlace(place) > 0 && cluster.workersIn(place).nonEmpty)
      .sortBy(place => (-byPlace(place), place))
    if (cluster.workers.map(cluster.placeOf(tier, _)).distinct.size < 2) return Nil
    // One site would leave the other places idle, unless they hold nothing anyway.
    val counts = (math.min(2, holders.size) to holders.size).filter(n => n > 0 && (n <= 16 || n == holders.size))
    for (count <- counts) yield {
      val kept = holders.take(count).toSet
      val parts = staying.bytes.groupBy { case (machine, _) =>
        Some(cluster.placeOf(tier, machine)).filter(kept).getOrElse(holders.head)
      }
      val sites =
        holders.take(count).map(place => JoinSite(place, parts(place).keySet, parts(place).values.sum / staying.total))
      val gathering = sites.map(site => Transfer(parts(site.place), cluster.byCores(cluster.workersIn(site.place))))
      // One transfer for all the copies, so that the work does not grow with the square of the hosts.
      val takers = Amounts.shares(gathering.flatMap(_.shares))
      val transfers = gathering ++ copied.map(other => Transfer(Amounts.scaled(other.bytes, count.toDouble), takers))
      val slowest =
        sites.map(site => working(site.share * staying.total + copied.map(_.total).sum, cluster.workersIn(site.place)))
      InPlace(side, tier, sites, cluster.traffic(transfers) + slowest.maxBy(_.seconds) + reshuffle(staying))
    }
  }

  private def reshuffle(staying: JoinSide): Traffic =
    if (staying.resultBytes == 0) Traffic.Zero
    else {
      val result = Amounts.scaled(Amounts.shares(staying.bytes), staying.resultBytes)
      cluster.traffic(Seq(Transfer(result, cluster.reducers(tasks)))) + addedStage(staying.resultBytes)
    }

  private def addedStage(bytes: Double): Traffic =
    working(bytes, cluster.workers) + Traffic.waiting(Cluster.StageSeconds)

  private def working(bytes: Double, machines: Seq[String]): Traffic =
    Traffic.waiting(bytes / (KeyedPlanner.SqlSpeed * math.max(machines.map(cluster.coresOf).sum, 1)))
}

object JoinPlanner {

  /** A key travels to the driver as a hash. */
  val KeyBytes = 4.0

  /** The share of rows with no match that a filter lets through, and its bytes for each key. */
  val FalsePositives = 0.01
  val FilterBytes = 1.2
}
