package org.apache.spark.sql.aggplan

import org.apache.spark.{MapOutputStatistics, MapOutputTrackerMaster, ShuffleDependency, SparkContext, SparkEnv}
import org.apache.spark.scheduler.MapStatus
import org.apache.spark.shuffle.sort.SortShuffleManager
import org.apache.spark.sql.execution.metric.SQLMetric

/**
 * A shuffle whose maps have run: Spark's own, or an added one.
 *
 * @param entry the record of the exchange that it is, or that it stands in for
 * @param rows how many it holds, where that is known
 * @param exactBytes the same for its bytes. Spark rounds the size of each block up, by as much as a tenth.
 * @param plannedOn the machine for which each map of an added shuffle was planned
 * @param metrics those of the exchange in a query's plan, which count what is read of it
 */
final class Written(
    val dependency: ShuffleDependency[_, _, _],
    statistics: MapOutputStatistics,
    val entry: Entry,
    val rows: Long = 0,
    exactBytes: Long = 0,
    val plannedOn: Seq[String] = Nil,
    val metrics: Map[String, SQLMetric] = Map.empty) {

  private val reported = statistics.bytesByPartitionId.sum.toDouble
  val id: Int = dependency.shuffleId
  val maps: Int = dependency.rdd.getNumPartitions
  val bytes: Double = if (exactBytes > 0) math.min(exactBytes.toDouble, reported) else reported
  lazy val keys: KeyRanges = new KeyRanges(statistics.bytesByPartitionId.toVector.map(_.toDouble))

  /** What has been sampled or made from it. Spark may plan one stage twice before it reuses the first. */
  val derived = new Recent[Any, Any](64)

  /** None for an output that has been lost. Spark makes it again when it is needed. */
  private lazy val statuses: Seq[Option[MapStatus]] =
    Written.tracker.shuffleStatuses(id).withMapStatuses(_.toVector.map(Option(_)))

  lazy val holders: Seq[Option[Executor]] =
    statuses.map(_.map(status => Executor(status.location.host, status.location.executorId)))

  /** Of a very large shuffle, only some partitions are looked at. */
  lazy val mapBytes: Seq[Double] = {
    val stride = if (plannedOn.nonEmpty) 1 else math.max((maps.toLong * keys.count / 500000).toInt, 1)
    val sizes = bytesIn(0 until keys.count by stride)
    val scale = bytes / math.max(sizes.sum, 1)
    sizes.map(_ * scale)
  }

  def bytesIn(partitions: Range): Seq[Double] = statuses.map(_.fold(0.0) { status =>
    var sum = 0L
    partitions.foreach(sum += status.getSizeForBlock(_))
    sum.toDouble
  })

  def remember[A](key: Any)(make: => A): A = derived.getOrElseUpdate(key, make).asInstanceOf[A]
}

object Written {
  private val SparksOwn = Seq("sort", "tungsten-sort", classOf[SortShuffleManager].getName)
  private val LocalDisks = "org.apache.spark.shuffle.sort.io.LocalDiskShuffleDataIO"

  def tracker: MapOutputTrackerMaster = SparkEnv.get.mapOutputTracker.asInstanceOf[MapOutputTrackerMaster]

  /** Why no task can run beside this application's map outputs, if that is so. */
  def obstacle(sc: SparkContext): Option[String] = {
    val plugin = sc.conf.get("spark.shuffle.sort.io.plugin.class", LocalDisks)
    val manager = sc.conf.get("spark.shuffle.manager", "sort")
    val service =
      if (!SparksOwn.exists(_.equalsIgnoreCase(manager))) Some(manager.split('.').last)
      else if (plugin != LocalDisks) Some(plugin.split('.').last)
      else if (sc.conf.getBoolean("spark.shuffle.push.enabled", false)) Some("Push-based shuffle")
      else None
    service.map(name => s"$name takes map outputs away from their hosts, so no task can run beside them.")
  }
}
