package org.apache.spark.sql.aggplan

import scala.collection.immutable.BitSet

import org.apache.spark.{Partition, ShuffleDependency, SparkEnv, TaskContext}
import org.apache.spark.rdd.RDD
import org.apache.spark.shuffle.{BaseShuffleHandle, BlockStoreShuffleReader}
import org.apache.spark.sql.execution.metric.{SQLMetric, SQLShuffleReadMetricsReporter}
import org.apache.spark.sql.internal.SQLConf

/** What one task reads: these partitions of some maps, or with None of all. It should run on one of the `machines`. */
final case class Share(maps: Option[BitSet], range: Range, machines: Seq[String] = Nil)

object Share {
  def of(maps: Iterable[Int], range: Range, machines: Seq[String] = Nil): Share =
    Share(Some(BitSet(maps.toSeq: _*)), range, machines)

  /** A block that was left out or read twice would give a wrong result, and no error. */
  def checkEachBlockIsReadOnce(shares: Seq[Share], shuffle: Written): Unit = {
    val groups = shares.groupBy(_.maps)
    assert(groups.keys.toSeq.flatMap(_.toSeq.flatten).sorted == (0 until shuffle.maps), "a map would not be read once")
    assert(
      groups.values.forall(_.flatMap(_.range) == (0 until shuffle.keys.count)),
      "a partition would not be read once")
  }
}

/**
 * Reads a shuffle by map as well as by partition, and measures what crosses which links.
 *
 * The shares are fixed on the driver, so a task that runs elsewhere or twice reads the same records.
 *
 * @param inOrder whether to read one map after another, so that a task that runs again also writes the same bytes
 */
final class ShuffleRead(
    shuffle: ShuffleDependency[Any, Any, Any],
    @transient private val shares: Seq[(Share, Seq[String])],
    inOrder: Boolean,
    cluster: Cluster,
    meter: Meter,
    exchangeMetrics: Map[String, SQLMetric],
    crossing: Option[SQLMetric])
    extends RDD[Product2[Any, Any]](shuffle.rdd.context, Seq(shuffle)) {

  private val fetchesInBatches = SQLConf.get.fetchShuffleBlocksInBatch

  override protected def getPartitions: Array[Partition] =
    Placed.tasks(shares.map { case (share, places) => share.copy(machines = Nil) -> places })

  /** A task with no place of its own goes where Spark would put it. */
  override protected def getPreferredLocations(partition: Partition): Seq[String] = {
    val PlacedTask(_, share, places) = Placed.task[Share](partition)
    if (places.nonEmpty) places
    else share.maps match {
      case Some(maps) => maps.toSeq.flatMap(map => Written.tracker.getMapLocation(shuffle, map, map + 1)).distinct
      case None => share.range.flatMap(Written.tracker.getPreferredLocationsForShuffle(shuffle, _)).distinct
    }
  }

  override def compute(partition: Partition, context: TaskContext): Iterator[Product2[Any, Any]] = {
    OwnJar.keepToOneCopy(context)
    val share = Placed.task[Share](partition).work
    val env = SparkEnv.get
    val blocks = env.mapOutputTracker
      .getMapSizesByExecutorId(shuffle.shuffleId, 0, Int.MaxValue, share.range.start, share.range.end)
      .map { case (holder, held) => holder -> held.filter(block => share.maps.forall(_.contains(block._3))) }
      .filter(_._2.nonEmpty).toVector
    val taskMetrics = context.taskMetrics().createTempShuffleReadMetrics()
    val metrics =
      if (exchangeMetrics.isEmpty) taskMetrics else new SQLShuffleReadMetricsReporter(taskMetrics, exchangeMetrics)
    context.addTaskCompletionListener[Unit] { _ =>
      val sources = Amounts.shares(blocks.map { case (holder, held) =>
        cluster.machineOf(holder.host) -> held.map(_._2).sum.toDouble
      })
      val read = (taskMetrics.remoteBytesRead + taskMetrics.localBytesRead).toDouble
      val here = cluster.machineOf(env.blockManager.blockManagerId.host)
      val traffic = cluster.traffic(Seq(Transfer(Amounts.scaled(sources, read), Map(here -> 1.0))))
      meter.add(traffic)
      crossing.foreach(_.add(cluster.crossing(traffic).round))
    }
    val fetches =
      if (!inOrder) Seq(blocks)
      else blocks.flatMap { case (holder, held) =>
        held.groupBy(_._3).map { case (map, own) => map -> Seq(holder -> own) }
      }
        .sortBy(_._1).map(_._2)
    val handle = shuffle.shuffleHandle.asInstanceOf[BaseShuffleHandle[Any, Any, Any]]
    val inBatches = fetchesInBatches && share.range.size > 1
    fetches.iterator.flatMap { own =>
      new BlockStoreShuffleReader[Any, Any](handle, own.iterator, context, metrics, shouldBatchFetch = inBatches).read()
    }
  }
}
