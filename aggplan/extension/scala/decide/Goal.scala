package org.apache.spark.sql.aggplan

import java.math.{BigDecimal => Decimal, MathContext}

/**
 * What the user wants less of.
 *
 * @param objective "time" or "cost"
 * @param minSaving the fewest bytes that a move must keep off the slow links
 */
final case class Goal(objective: String, minSaving: Double, budget: Double = Double.PositiveInfinity) {

  /** Lower is better. Sizes come from samples, so each added stage has to gain a twentieth. */
  def rank(traffic: Traffic, addedStages: Int): (Double, Double) = {
    val (first, second) =
      if (objective == "time") (traffic.seconds, traffic.cost) else (traffic.cost, traffic.seconds)
    (Goal.rounded(first * math.pow(1.05, addedStages.toDouble)), Goal.rounded(second))
  }

  def savesEnough(cluster: Cluster, before: Traffic, after: Traffic): Boolean =
    cluster.crossing(before) - cluster.crossing(after) >= minSaving

  def isWorth(cluster: Cluster, before: Traffic, after: Traffic): Boolean =
    savesEnough(cluster, before, after) && rank(after, 1)._1 < rank(before, 0)._1
}

object Goal {

  /** Figures that differ only by rounding come out equal. */
  private def rounded(figure: Double): Double = new Decimal(figure).round(new MathContext(10)).doubleValue
}
