package org.apache.spark.sql.aggplan

import org.apache.spark.broadcast.Broadcast
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Attribute, BindReferences, Cast, Expression, XxHash64}
import org.apache.spark.sql.types.LongType
import org.apache.spark.util.collection.OpenHashSet
import org.apache.spark.util.sketch.BloomFilter

/** A hash of some keys of a row. Keys that are equal in a join have the same. */
final case class KeyHash(bound: Expression) {
  def apply(row: InternalRow): Int = bound.eval(row).asInstanceOf[Long].toInt
}

object KeyHash {
  def of(keys: Seq[Expression], columns: Seq[Attribute]): KeyHash = {
    val widened = keys.map(key =>
      if (Expressions.isIntegral(key.dataType) && key.dataType != LongType) Cast(key, LongType) else key)
    KeyHash(BindReferences.bindReference[Expression](XxHash64(widened, 7L), columns))
  }
}

/** Lets through each row whose keys a source has, and a few others. */
final case class KeyFilter(hash: KeyHash, keys: Broadcast[BloomFilter])

/** The tasks that sample, build and apply filters. Their closures must not take the driver's objects along. */
object KeyTasks {
  def passing(rows: Iterator[InternalRow], filters: Seq[KeyFilter]): Iterator[InternalRow] =
    filters.foldLeft(rows) { (left, filter) =>
      val keys = filter.keys.value
      left.filter(row => keys.mightContainLong(filter.hash(row).toLong))
    }

  def filtering(filters: Seq[KeyFilter]): Iterator[InternalRow] => Iterator[InternalRow] = passing(_, filters)

  /** The hashes of every so many rows. */
  def sampling(hashes: Seq[KeyHash], stride: Int): Iterator[InternalRow] => Array[Array[Int]] =
    _.zipWithIndex.collect { case (row, n) if n % stride == 0 => hashes.map(_(row)).toArray }.toArray

  /** How many keys the rows have, and those keys, or only the `wanted` among them. It gives up past the limit. */
  def collecting(
      hash: KeyHash,
      filters: Seq[KeyFilter],
      wanted: Option[Array[Int]],
      limit: Int): Iterator[InternalRow] => (Int, Array[Int]) =
    rows => {
      val keys = new OpenHashSet[Int]()
      val left = passing(rows, filters)
      while (keys.size <= limit && left.hasNext) keys.add(hash(left.next()))
      (
        keys.size,
        if (keys.size > limit) Array.empty[Int] else wanted.fold(keys.iterator.toArray)(_.filter(keys.contains)))
    }
}
