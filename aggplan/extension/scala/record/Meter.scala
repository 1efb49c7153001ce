package org.apache.spark.sql.aggplan

import org.apache.spark.util.AccumulatorV2

/** Adds up what our own tasks fetched over which links. */
final class Meter extends AccumulatorV2[Traffic, Traffic] {
  private var total = Traffic.Zero

  override def isZero: Boolean = value == Traffic.Zero

  override def copy(): Meter = {
    val other = new Meter
    other.add(value)
    other
  }

  override def reset(): Unit = take()

  override def add(traffic: Traffic): Unit = synchronized(total += traffic)

  override def merge(other: AccumulatorV2[Traffic, Traffic]): Unit = add(other.value)

  override def value: Traffic = synchronized(total)

  /** What has been added since the last call. */
  def take(): Traffic = synchronized {
    val taken = total
    total = Traffic.Zero
    taken
  }
}
