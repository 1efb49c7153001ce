package org.apache.spark.sql.aggplan

import scala.collection.mutable

/** Bytes a second each way, and the cost of a byte. */
final case class Uplink(speed: Double, cost: Double)

/** What some transfers take. */
final case class Traffic(seconds: Double, cost: Double, crossRack: Double, crossHost: Double, crossZone: Double) {
  def +(other: Traffic): Traffic = Traffic(
    seconds + other.seconds,
    cost + other.cost,
    crossRack + other.crossRack,
    crossHost + other.crossHost,
    crossZone + other.crossZone)

  def *(factor: Double): Traffic =
    Traffic(seconds * factor, cost * factor, crossRack * factor, crossHost * factor, crossZone * factor)
}

object Traffic {
  val Zero: Traffic = Traffic(0, 0, 0, 0, 0)

  def waiting(seconds: Double): Traffic = Zero.copy(seconds = seconds)

  def total(parts: Iterable[Traffic]): Traffic = parts.foldLeft(Zero)(_ + _)
}

/** The bytes that each machine sends, and the share of them all that each machine receives. */
final case class Transfer(sent: Map[String, Double], shares: Map[String, Double])

/**
 * The machines of an application, and the links between them. A place is a machine or a switch.
 *
 * @param paths the switches above each machine, its rack first
 * @param cores the task slots of each machine that has executors
 * @param machines the machine under each of Spark's hosts. Pods on one node share one.
 */
final case class Cluster(
    paths: Map[String, Seq[String]],
    uplinks: Map[String, Uplink],
    cores: Seq[(String, Int)],
    machines: Map[String, String],
    driver: String,
    priced: Boolean,
    rackNoun: String,
    notes: Seq[String]) {

  @transient lazy val coresOf: Map[String, Int] = cores.toMap
  @transient lazy val workers: Seq[String] = cores.map(_._1)
  @transient private lazy val racks: Set[String] = paths.keySet.map(placeOf("rack", _))
  @transient private lazy val workersByPlace: Map[String, Seq[String]] =
    workers.flatMap(machine => placesAbove(machine).map(_ -> machine)).groupBy(_._1)
      .map { case (place, members) => place -> members.map(_._2) }

  /** Where there are no zones, each rack is one. */
  @transient lazy val zones: Set[String] =
    paths.keySet.map(machine => placeOf(if (paths(machine).size > 2) "zone" else "rack", machine))

  /** Where all executors are in one rack, hosts take the place of racks. */
  @transient lazy val outerTier: String =
    if (workers.map(placeOf("rack", _)).distinct.size > 1) "rack" else "host"

  def machineOf(host: String): String = machines.getOrElse(host, host)

  /** The machine itself, and then its switches. */
  def placesAbove(machine: String): Seq[String] = machine +: paths.getOrElse(machine, Nil)

  def placeOf(tier: String, machine: String): String = {
    val places = placesAbove(machine)
    places(math.min(Cluster.Tiers.indexOf(tier), places.size) - 1)
  }

  def workersIn(place: String): Seq[String] = workersByPlace.getOrElse(place, Nil)

  def noun(tier: String): String = if (tier == "rack") rackNoun else tier

  /** The bytes on the links that count as slow. */
  def crossing(traffic: Traffic): Double =
    if (outerTier == "rack") traffic.crossRack else traffic.crossHost

  /** The share of some work that each of these machines takes. */
  def byCores(among: Seq[String]): Map[String, Double] =
    Amounts.shares(among.map(machine => machine -> coresOf.getOrElse(machine, 1).toDouble))

  /** Where Spark is taken to put a stage's tasks. A few go to each rack in turn. */
  def reducers(count: Int): Map[String, Double] =
    if (count >= cores.map(_._2).sum) byCores(workers)
    else {
      val inTurn = Amounts.inTurn(Amounts.grouped(workers)(placeOf("rack", _)).map(_._2))
      Amounts.shares(Seq.tabulate(count)(n => inTurn(n % inTurn.size) -> 1.0))
    }

  /** Of transfers that run together. They end when the busiest uplink does. */
  def traffic(transfers: Seq[Transfer]): Traffic = {
    val leaving, entering = mutable.Map[String, Double]().withDefaultValue(0)
    for (transfer <- transfers) {
      val total = transfer.sent.values.sum
      val sent = below(transfer.sent)
      val taken = below(transfer.shares)
      for (place <- sent.keySet ++ taken.keySet) {
        leaving(place) += sent(place) * math.max(1 - taken(place), 0)
        entering(place) += math.max(total - sent(place), 0) * taken(place)
      }
    }
    val linked = leaving.keys.toSeq.filter(uplinks.contains)
    Traffic(
      Amounts.most(linked.map(place =>
        math.max(leaving(place), entering(place)) / (uplinks(place).speed * Cluster.LinkEfficiency))),
      linked.map(place => (leaving(place) + entering(place)) * uplinks(place).cost).sum,
      linked.filter(racks).map(leaving).sum,
      linked.filter(paths.contains).map(leaving).sum,
      linked.filter(zones).map(leaving).sum)
  }

  private def below(byMachine: Map[String, Double]): Map[String, Double] =
    Amounts.total(byMachine.toSeq.flatMap { case (machine, amount) => placesAbove(machine).map(_ -> amount) })
}

object Cluster {
  val Tiers: Seq[String] = Seq("executor", "host", "rack", "zone", "region")

  // These two are those of Python's profile of Spark. The shared cases hold them equal.
  val LinkEfficiency = 0.956
  val StageSeconds = 0.29
}
