package org.apache.spark.sql.aggplan

import java.util.Properties

import scala.collection.immutable.ListMap
import scala.collection.mutable

import org.apache.spark.SparkContext
import org.apache.spark.internal.config.STRING_REDACTION_PATTERN
import org.apache.spark.sql.execution.SQLExecution
import org.apache.spark.util.Utils

/** Where an exchange comes from, by the local properties of its job. */
final case class Origin(query: Option[Long], site: String, description: Option[String], thread: Option[String])

object Origin {
  private val FileAndLine = """(?s).* at (?:.*[/\\])?([^/\\]+:\d+)""".r
  private val ProgramsFrame = """(?!java\.|jdk\.|sun\.|org\.apache\.).*\((.+:\d+)\)""".r

  /** The program's line in the stack that Spark keeps of a query. One that a server or a shell runs has none. */
  def siteOfQuery(query: Long, stack: String): String =
    Option(stack).flatMap(_.split("\n").lift(1)).collect { case ProgramsFrame(line) => line }.getOrElse(s"query $query")

  /** Spark 4 starts a query's stages on other threads, so the site of the query comes before that of the job. */
  def of(properties: Properties, jobsSite: String, queriesSites: Long => Option[String]): Origin = {
    def property(key: String): Option[String] = Option(properties.getProperty(key))
    val query = property(SQLExecution.EXECUTION_ID_KEY).map(_.toLong)
    def line(sparksSite: String): Option[String] = Some(sparksSite).collect { case FileAndLine(found) => found }
    val site = property("aggplan.site").orElse(property("callSite.short").flatMap(line))
      .orElse(query.flatMap(queriesSites)).orElse(line(jobsSite)).getOrElse(jobsSite)
    val description = property(SparkContext.SPARK_JOB_DESCRIPTION).filterNot(_ => Jobs.isOurs(properties))
    Origin(query, site, description, property("aggplan.thread"))
  }
}

/** What Spark's tasks report of one shuffle. Holding this does not keep the shuffle's files. */
final class Counts(val entry: Entry) {
  private val maps = mutable.BitSet()
  private val writers, readers = mutable.Map[String, Double]().withDefaultValue(0)

  def isEmpty: Boolean = synchronized(maps.isEmpty)

  def written: Double = synchronized(writers.values.sum)

  def hosts: Seq[String] = synchronized((writers.keySet ++ readers.keySet).toVector)

  def wrote(map: Int, host: String, bytes: Long): Unit =
    synchronized(if (maps.add(map)) writers(host) += bytes.toDouble)

  def fetched(host: String, remoteBytes: Double): Unit = synchronized(readers(host) += remoteBytes)

  /**
   * What Spark's own readers have fetched since the last call. Spark tells how much a task fetched from other hosts,
   * but not from which. That is divided among them by what each wrote.
   */
  def take(cluster: Cluster): Traffic = synchronized {
    def byMachine(amounts: mutable.Map[String, Double]) = Amounts.shares(amounts.toSeq.map { case (host, n) =>
      cluster.machineOf(host) -> n
    })
    val remote = readers.values.sum
    val betweenHosts = 1 - Amounts.shares(writers).map { case (host, share) =>
      share * readers(host) / math.max(remote, 1)
    }.sum
    val ofOneByte = cluster.traffic(Seq(Transfer(byMachine(writers), byMachine(readers))))
    readers.clear()
    if (remote == 0 || betweenHosts <= 0) Traffic.Zero else ofOneByte * (remote / betweenHosts)
  }
}

/**
 * The record of one exchange, from its maps to the last task that reads it.
 *
 * @param shuffle the id of Spark's own shuffle. A broadcast has none.
 * @param fallback the reason, if no rule ever looks at the exchange
 */
final class Entry(app: Application, val shuffle: Option[Int], settings: Settings, origin: Origin, fallback: String) {
  private val shuffles = mutable.Map[Int, Counts]()
  private var kind = if (shuffle.isDefined) "other" else "broadcast"
  private var outcome: Option[Outcome] = None
  private var planningCluster: Option[Cluster] = None
  private var addedJobs = 0
  private var addedSeconds = 0.0
  private var broadcastBytes = 0.0
  private var hasLine = false

  /** Whether its readers come after the query that wrote it has ended, as those of `.rdd` do. */
  @volatile var outlivesQuery = false

  lazy val meter: Meter = {
    val made = new Meter
    made.register(app.sc, countFailedValues = true)
    made
  }

  def counts(shuffleId: Int): Counts = synchronized(shuffles.getOrElseUpdate(shuffleId, new Counts(this)))

  def isRecorded: Boolean = synchronized(hasLine)

  def setKind(readerKind: String): Unit = synchronized(if (kind == "other") kind = readerKind)

  def setBytes(bytes: Double): Unit = synchronized { broadcastBytes = bytes }

  def addJobs(count: Int, seconds: Double, cluster: Cluster): Unit = synchronized {
    addedJobs += count
    addedSeconds += seconds
    planningCluster = Some(cluster)
  }

  /** Called for each operator that reads the exchange. */
  def explain(readerKind: String, what: Outcome): Unit = synchronized {
    setKind(readerKind)
    outcome = Some(outcome.fold(what)(_ + what))
  }

  /** The fields of `aggplan.run/1`, with the bytes that have moved since the last line. */
  def takeLine(reader: Origin): ListMap[String, Any] = {
    val hosts = synchronized(shuffles.values.toVector).flatMap(_.hosts).distinct
    val cluster = app.clusterForRecord(settings, hosts, synchronized(planningCluster))
    synchronized {
      val what =
        outcome.getOrElse(Outcome.unchanged(if (hasLine) "An earlier action wrote this shuffle, and it was read again."
        else fallback))
      val readAsStock = Traffic.total(shuffle.flatMap(shuffles.get).map(_.take(cluster)).toSeq)
      val traffic = readAsStock + Traffic.total(shuffles.values.map(_.take(cluster))) + meter.take()
      val isMeasured =
        !settings.simulateHosts && (shuffle.isDefined || what.isPlanned) && app.places.knows(settings, hosts)
      val measured = Some(traffic).filter(_ => isMeasured)
      // Where nothing was done, stock would have sent just the same.
      val stock = measured.filterNot(_ => what.isPlanned).getOrElse(what.stock + readAsStock)
      val from = if (hasLine) reader else origin
      val levels = what.moves.flatMap(_.levels)
      val tasks = levels.map(_.tasks).sum
      val unused = settings.algorithm.filter(_ => kind == "sql" || kind == "keyed").map(name =>
        s"$name plans for one root, so auto planned this shuffle.")
      val line = ListMap[String, Any](
        "engine" -> "spark",
        "query" -> from.query,
        "description" -> from.description.map(text =>
          Utils.redact(app.sc.conf.get(STRING_REDACTION_PATTERN), text).take(200)),
        "thread" -> from.thread,
        "kind" -> kind,
        "shuffle" -> shuffle,
        "call_site" -> from.site,
        "planned" -> what.isPlanned,
        "moves" -> what.moves.map(_.name).distinct,
        "reason" -> what.reason,
        "simulated_hosts" -> settings.simulateHosts,
        "placed" -> (if (settings.simulateHosts) None
                     else Some(if (tasks == 0) 1.0 else levels.flatMap(_.placed).sum.toDouble / tasks)),
        "seconds" -> addedSeconds,
        "jobs" -> (addedJobs + shuffle.size),
        "fused" -> false,
        "map_bytes" -> (if (hasLine) 0L else shuffle.fold(broadcastBytes)(written).round),
        "cross_rack_bytes" -> measured.map(cluster.crossing(_).round),
        "cross_host_bytes" -> measured.map(_.crossHost.round),
        "cross_zone_bytes" -> measured.map(_.crossZone.round),
        "stock_cross_zone_bytes" -> stock.crossZone.round,
        "stock_cross_rack_bytes" -> cluster.crossing(stock).round,
        "planned_cross_rack_bytes" -> cluster.crossing(if (what.isPlanned) what.planned else stock).round,
        "cost" -> measured.filter(_ => cluster.priced).map(_.cost),
        "stock_cost" -> Some(stock.cost).filter(_ => cluster.priced),
        "estimated_seconds" -> what.planned.seconds,
        "rack_noun" -> cluster.rackNoun,
        "cost_would_save" -> what.costWouldSave,
        "merges" -> Nil,
        "levels" -> levels.map(fields),
        "notes" -> (what.notes ++ unused ++ cluster.notes))
      hasLine = true
      outcome = None
      addedJobs = 0
      addedSeconds = 0
      line
    }
  }

  private def written(shuffleId: Int): Double = shuffles.get(shuffleId).fold(0.0)(_.written)

  private def fields(level: LevelRun): ListMap[String, Any] = ListMap(
    "tier" -> level.tier,
    "tasks" -> level.tasks,
    "placed" -> level.placed,
    "read" -> level.shuffles.fold(level.plannedBytes)(ids => written(ids._1)).round,
    "written" -> level.shuffles.fold(level.plannedBytes)(ids => written(ids._2)).round,
    "planned_size" -> level.shuffles.map(_ => level.plannedBytes),
    "seconds" -> level.seconds,
    "hosts" -> level.hosts)
}
