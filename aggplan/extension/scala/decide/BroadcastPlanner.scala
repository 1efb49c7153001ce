package org.apache.spark.sql.aggplan

/** Fetches that run together. Each group has the machines of a place with no copy yet, and any one of them fetches. */
final case class Wave(tier: String, groups: Seq[Seq[String]])

/**
 * Who fetches a broadcast first, so that it enters each zone and rack once.
 *
 * @param findsOwnRack whether an executor, left to itself, fetches from its rack if that has a copy
 */
final case class BroadcastPlanner(cluster: Cluster, bytes: Double, findsOwnRack: Boolean) {

  /** With every machine fetching from the driver. */
  lazy val stock: Traffic = trips(cluster.workers.map(cluster.driver -> _))

  /** Each wave, from the top down, with its traffic. */
  private lazy val descent: Seq[(Wave, Traffic)] = {
    var holders = Seq(cluster.driver)
    for (tier <- Cluster.Tiers.tail.reverse) yield {
      val served = holders.map(cluster.placeOf(tier, _)).toSet
      val lacking =
        Amounts.grouped(cluster.workers)(cluster.placeOf(tier, _)).filterNot(place => served(place._1)).map(_._2)
      val holderIn = holders.reverse.flatMap(holder => cluster.placesAbove(holder).map(_ -> holder)).toMap
      val takers = lacking.map(_.head)
      val traffic =
        trips(takers.map(taker => cluster.placesAbove(taker).collectFirst(holderIn).getOrElse(cluster.driver) -> taker))
      holders ++= takers
      (Wave(tier, lacking), traffic)
    }
  }

  lazy val waves: Seq[Wave] =
    descent.map(_._1).filter(wave => wave.groups.nonEmpty && !(wave.tier == "host" && findsOwnRack))

  lazy val copied: Traffic = Traffic.total(descent.map(_._2)) + Traffic.waiting(Cluster.StageSeconds * waves.size)

  def pays(goal: Goal): Boolean = goal.isWorth(cluster, stock, copied)

  def traffic(goal: Goal): Traffic = if (pays(goal)) copied else stock

  private def trips(pairs: Seq[(String, String)]): Traffic =
    cluster.traffic(pairs.map { case (sender, taker) => Transfer(Map(sender -> bytes), Map(taker -> 1.0)) })
}
