package org.apache.spark.sql.aggplan

import scala.collection.mutable

/** Sums and groups that keep their order, so that a decision never depends on hashing. */
object Amounts {
  def total(amounts: Iterable[(String, Double)]): Map[String, Double] = {
    val totals = mutable.Map[String, Double]().withDefaultValue(0)
    for ((name, amount) <- amounts) totals(name) += amount
    totals.toMap.withDefaultValue(0)
  }

  def shares(amounts: Iterable[(String, Double)]): Map[String, Double] = {
    val totals = total(amounts)
    scaled(totals, 1 / math.max(totals.values.sum, Double.MinPositiveValue))
  }

  def scaled(amounts: Map[String, Double], factor: Double): Map[String, Double] =
    amounts.map { case (name, amount) => name -> (if (amount == 0) 0.0 else amount * factor) }

  def most(amounts: Iterable[Double]): Double = amounts.foldLeft(0.0)(math.max)

  /** The groups come in the order of their first items. */
  def grouped[A, K](items: Seq[A])(key: A => K): Seq[(K, Seq[A])] = {
    val groups = mutable.LinkedHashMap[K, Vector[A]]()
    for (item <- items) {
      val name = key(item)
      groups(name) = groups.getOrElse(name, Vector.empty) :+ item
    }
    groups.toVector
  }

  /** The first of each list, then the second of each, and so on. */
  def inTurn[A](lists: Seq[Seq[A]]): Seq[A] =
    lists.flatMap(_.zipWithIndex).sortBy(_._2).map(_._1).toVector
}

/** The partitions of a shuffle, by their bytes. */
final class KeyRanges(bytes: Seq[Double]) {
  val count: Int = bytes.size

  /** The share of all bytes that lies before each partition. */
  private val before: Array[Double] = {
    val weights = if (bytes.exists(_ > 0)) bytes else bytes.map(_ => 1.0)
    val total = weights.sum
    weights.scanLeft(0.0)(_ + _).map(_ / total).toArray
  }

  def share(range: Range): Double = before(range.end) - before(range.start)

  /** At most this many runs of partitions, as even in bytes as whole partitions allow. */
  def split(runs: Int): Seq[Range] = {
    val cuts = (1 until runs).map { number =>
      val share = number.toDouble / runs
      val cut = before.indexWhere(_ >= share)
      if (share - before(cut - 1) < before(cut) - share) cut - 1 else cut
    }
    val bounds = (0 +: cuts :+ count).distinct.sorted
    bounds.zip(bounds.tail).map { case (first, end) => first until end }
  }

  /** A partition of median size, and its neighbours until they hold enough to judge by. */
  def sample: Range = {
    val filled = bytes.zipWithIndex.filter(_._1 > 0).sortBy(_._1)
    val first = if (filled.isEmpty) 0 else filled(filled.size / 2)._2
    val enough = math.min(1e6, bytes.sum * 0.05)
    val totals = bytes.drop(first).scanLeft(0.0)(_ + _).tail
    first until math.min(first + 1 + totals.count(_ < enough), count)
  }
}
