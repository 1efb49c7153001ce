package org.apache.spark.sql.aggplan

import org.apache.spark.{ShuffleDependency, SparkContext}
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.execution.metric.SQLMetric

/**
 * What the moves of one stage share: the settings, the cluster, and the means to add stages.
 *
 * @param inputs the shuffles that the stage reads. Their hosts belong to the cluster, even with no executor left.
 * @param onAdded told of each added shuffle, so that it can be cleaned up with Spark's own
 */
final class Run(
    val app: Application,
    val settings: Settings,
    val jobs: Jobs,
    inputs: Seq[Written],
    onAdded: Int => Unit = _ => ()) {
  val sc: SparkContext = app.sc
  val goal: Goal = settings.goal

  lazy val cluster: Cluster =
    app.places.cluster(settings, inputs.flatMap(_.holders.flatten.map(_.host)).distinct, Some(jobs))

  private lazy val hostsOf: Map[String, Seq[String]] = cluster.machines.keys.toVector.sorted.groupBy(cluster.machineOf)

  /** Whether moving this many bytes could be worth a look. It needs no cluster, and so no job. */
  def matters(bytes: Double): Boolean = bytes > 0 && (settings.ignoresSize || bytes >= goal.minSaving)

  def outputs(shuffle: Written): Seq[MapOutput] =
    for (((holder, bytes), index) <- shuffle.holders.zip(shuffle.mapBytes).zipWithIndex) yield {
      holder.filterNot(_ => settings.simulateHosts) match {
        case Some(executor) => MapOutput(index, cluster.machineOf(executor.host), executor.location, bytes)
        case None =>
          val machine = shuffle.plannedOn.lift(index).getOrElse(cluster.workers(index % cluster.workers.size))
          MapOutput(index, machine, machine, bytes)
      }
    }

  def bytesByMachine(shuffle: Written): Map[String, Double] =
    Amounts.total(outputs(shuffle).map(out => out.machine -> out.bytes))

  /** Spark's names for some machines. An executor's location stands for itself. */
  def locations(machines: Seq[String]): Seq[String] =
    if (settings.simulateHosts || sc.isLocal) Nil
    else machines.distinct.flatMap(machine => hostsOf.getOrElse(machine, Seq(machine)))

  def read(
      shuffle: Written,
      shares: Seq[Share],
      inOrder: Boolean,
      crossing: Option[SQLMetric] = None): RDD[Product2[Any, Any]] = {
    val dependency = shuffle.dependency.asInstanceOf[ShuffleDependency[Any, Any, Any]]
    val placed = shares.map(share => share -> locations(share.machines))
    new ShuffleRead(dependency, placed, inOrder, cluster, shuffle.entry.meter, shuffle.metrics, crossing)
  }

  /** Tasks that read each rack's maps in that rack. */
  def inRacks(shuffle: Written): Level =
    new KeyedPlanner(cluster, outputs(shuffle), shuffle.keys, _.sum, KeyedPlanner.SqlSpeed).withTiers(Seq(
      cluster.outerTier)).levels.head

  /** Any machine of a group will do for its tasks, so that a busy one holds up none. */
  def shares(level: Level, mapsOf: MapOutput => Seq[Int] = output => Seq(output.index)): Seq[Share] =
    level.groups.flatMap { group =>
      val merging = group.slices.map(_.machine)
      val machines =
        if (level.tier == "executor") Seq(group.place)
        else if (group.members.forall(_.machine == merging.head)) merging.take(1)
        else merging ++ cluster.workersIn(group.place)
      val whole = Share.of(group.members.flatMap(mapsOf), 0 until 0, machines.distinct)
      group.slices.map(slice => whole.copy(range = slice.range))
    }

  /** Runs the maps of an added shuffle, which stands in for `source`. Unless its rows are counted, they are estimated. */
  def write(
      added: ShuffleDependency[_, _, _],
      source: Written,
      plannedOn: Seq[String],
      description: String,
      countRows: Option[() => Long] = None): Written = {
    app.ledger.standsIn(added.shuffleId, source.entry)
    onAdded(added.shuffleId)
    val statistics = charged(source.entry)(jobs.write(added, Some(description)))
    val kept = math.min(statistics.bytesByPartitionId.sum / math.max(source.bytes, 1), 1)
    new Written(added, statistics, source.entry, countRows.fold((source.rows * kept).round)(_()), plannedOn = plannedOn)
  }

  /** Runs a level: a stage whose tasks read these shares of `source`, and shuffle what `work` makes of them. */
  def level(source: Written, level: Level, shares: Seq[Share], description: String)(
      work: RDD[Product2[Any, Any]] => ShuffleDependency[_, _, _]): (Written, LevelRun) = {
    Share.checkEachBlockIsReadOnce(shares, source)
    val began = jobs.seconds
    val planned = level.groups.flatMap(group => group.slices.map(slice => group.place -> slice.machine))
    val made = write(work(read(source, shares, inOrder = true)), source, planned.map(_._2), description)
    val ran = for ((Some(executor), (place, _)) <- made.holders.zip(planned) if !settings.simulateHosts) yield {
      val machine = cluster.machineOf(executor.host)
      machine -> (executor.location +: cluster.placesAbove(machine)).contains(place)
    }
    val placed = if (settings.simulateHosts) None else Some(ran.count(_._2))
    val hosts = ran.groupBy(_._1).map { case (machine, tasks) => machine -> tasks.size }
    (
      made,
      LevelRun(
        level.tier,
        shares.size,
        placed,
        Some(source.id -> made.id),
        level.groups.map(_.bytes).sum,
        jobs.seconds - began,
        hosts))
  }

  def places(level: Level): String = Wording.count(level.groups.size, cluster.noun(level.tier))

  /** Counts the jobs of the block in an exchange's record. */
  def charged[A](entry: Entry)(body: => A): A = {
    val (count, seconds) = (jobs.count, jobs.seconds)
    try body
    finally entry.addJobs(jobs.count - count, jobs.seconds - seconds, cluster)
  }

  /** What these shares send, by the model. */
  def modelled(shuffle: Written, shares: Seq[Share]): Traffic = {
    val all = outputs(shuffle).toVector
    val transfers = for (((maps, machines), own) <- shares.groupBy(share => (share.maps, share.machines)).toSeq) yield {
      val held = Amounts.total(maps.fold(all)(_.toVector.map(all)).map(output => output.machine -> output.bytes))
      val readers =
        if (machines.nonEmpty) cluster.byCores(machines)
        else if (maps.isDefined) cluster.byCores(held.keys.toSeq)
        else cluster.reducers(own.size)
      Transfer(Amounts.scaled(held, own.map(share => shuffle.keys.share(share.range)).sum), readers)
    }
    cluster.traffic(transfers)
  }
}
