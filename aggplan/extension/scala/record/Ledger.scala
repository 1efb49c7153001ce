package org.apache.spark.sql.aggplan

import java.util.Properties

import scala.collection.mutable

import org.apache.spark.scheduler._
import org.apache.spark.sql.execution.SparkPlanInfo
import org.apache.spark.sql.execution.ui.{
  SparkListenerSQLAdaptiveExecutionUpdate,
  SparkListenerSQLExecutionEnd,
  SparkListenerSQLExecutionStart
}

/** Follows every shuffle through Spark's events, and hands on its record when the query or job that read it ends. */
final class Ledger(app: Application) extends SparkListener {
  import Ledger._

  private val shuffles = new Recent[Int, Counts](Remembered)
  private val leftOut = new Recent[Int, Boolean](Remembered)
  private val broadcasts = new Recent[Long, Entry](Remembered)
  private val stages = new Recent[Int, StageShuffles](Remembered * 4)
  private val actions = new Recent[ActionId, Action](Remembered)
  private val fixedBroadcasts = new Recent[Long, Int](Remembered)
  private val endedQueries = new Recent[Long, Boolean](Remembered)
  private val kinds = new Recent[Long, String](Remembered * 4)
  private val queriesSites = new Recent[Long, String](Remembered)

  /** The record of a shuffle that this thread's action reads. */
  def entry(shuffleId: Int, settings: Settings): Entry =
    counts(shuffleId, settings, thisThreadsOrigin, NoMove).entry

  def standsIn(addedShuffleId: Int, entry: Entry): Unit = shuffles.put(addedShuffleId, entry.counts(addedShuffleId))

  /** For a shuffle of a tree, which Python records. */
  def leaveOut(shuffleId: Int): Unit = leftOut.put(shuffleId, true)

  /** The record of a broadcast, unless it has one already. It is written when this thread's query ends, or by `finish`. */
  def newBroadcast(pieces: Pieces, settings: Settings): Option[Entry] = {
    val origin = thisThreadsOrigin
    val entry = new Entry(app, None, settings, origin, NoMove)
    entry.setBytes(pieces.bytes)
    Some(entry).filter(_ eq broadcasts.getOrElseUpdate(pieces.id, entry))
  }

  /** Has the entry written when this thread's query ends, or at once if there is no query. */
  def finish(entry: Entry): Unit = {
    val origin = thisThreadsOrigin
    origin.query match {
      case Some(query) => action(Left(query), origin).add(entry, isRead = true)
      case None => app.records.add(entry.takeLine(origin))
    }
  }

  override def onJobStart(job: SparkListenerJobStart): Unit =
    for (properties <- Option(job.properties)) {
      val settings = app.settingsOf(properties)
      val origin = Origin.of(properties, job.stageInfos.sortBy(_.stageId).lastOption.fold("")(_.name), queriesSites.get)
      // A keyed RDD that was made in a block has its record, wherever it is read.
      def followed(shuffleId: Int): Option[Counts] = shuffles.get(shuffleId).orElse {
        settings.filter(_ => leftOut.get(shuffleId).isEmpty).map(inForce =>
          counts(shuffleId, inForce, origin, whyUnplanned(properties, inForce, origin)))
      }
      val written = job.stageInfos.flatMap(stage => stage.shuffleDepId.flatMap(followed).map(stage.stageId -> _)).toMap
      // Our own jobs for an RDD end before its reducers start.
      val id = origin.query.map(Left(_)).orElse(if (Jobs.isOurs(properties)) None else Some(Right(job.jobId)))
      val own = id.map(action(_, origin))
      own.filterNot(_ => Jobs.isOurs(properties)).foreach(actions.put(Right(job.jobId), _))
      for (stage <- job.stageInfos) {
        val measuresItself = stage.rddInfos.exists(_.name == classOf[ShuffleRead].getSimpleName)
        val inputs = stage.parentIds.flatMap(written.get)
        stages.put(
          stage.stageId,
          StageShuffles(own, written.get(stage.stageId), inputs, measuresItself, isAdded = Jobs.isOurs(properties)))
      }
      // Without adaptive execution, no rule sees a query's broadcasts.
      for (inForce <- settings; query <- origin.query; count <- fixedBroadcasts.remove(query); _ <- 1 to count) {
        own.foreach(_.add(
          new Entry(app, None, inForce, origin, whyUnplanned(properties, inForce, origin)),
          isRead = true))
      }
    }

  override def onTaskEnd(task: SparkListenerTaskEnd): Unit =
    for (stage <- stages.get(task.stageId); metrics <- Option(task.taskMetrics)) {
      val host = task.taskInfo.host
      for (output <- stage.output if task.taskInfo.successful) {
        if (output.isEmpty)
          task.taskInfo.accumulables.flatMap(metric => kinds.get(metric.id)).headOption.foreach(output.entry.setKind)
        output.wrote(task.taskInfo.partitionId, host, metrics.shuffleWriteMetrics.bytesWritten)
        stage.action.foreach(_.add(output.entry, isRead = false))
      }
      for ((input, share) <- stage.inputs.zip(stage.shares)) {
        if (!stage.measuresItself) input.fetched(host, metrics.shuffleReadMetrics.remoteBytesRead * share)
        // After an added stage, the exchange's own readers are still to come.
        stage.action.foreach(_.add(input.entry, isRead = !stage.isAdded))
      }
    }

  /** A query's jobs can come after its end, as those of `toLocalIterator` do. */
  override def onJobEnd(job: SparkListenerJobEnd): Unit =
    for (action <- actions.remove(Right(job.jobId)) if action.origin.query.forall(endedQueries.get(_).isDefined)) {
      close(action, awaitsReaders = _ => true)
    }

  override def onOtherEvent(event: SparkListenerEvent): Unit = event match {
    case start: SparkListenerSQLExecutionStart =>
      queriesSites.put(start.executionId, Origin.siteOfQuery(start.executionId, start.details))
      Some(broadcastsIn(start.sparkPlanInfo)).filter(_ > 0).foreach(fixedBroadcasts.put(start.executionId, _))
      noteKinds(start.sparkPlanInfo, "other")
    case update: SparkListenerSQLAdaptiveExecutionUpdate => noteKinds(update.sparkPlanInfo, "other")
    case end: SparkListenerSQLExecutionEnd =>
      endedQueries.put(end.executionId, true)
      actions.remove(Left(end.executionId)).foreach(close(_, _.outlivesQuery))
    case _ =>
  }

  override def onApplicationEnd(end: SparkListenerApplicationEnd): Unit = {
    actions.values.foreach(close(_, awaitsReaders = _ => false))
    val unread = shuffles.values.filter(_.written > 0).map(_.entry).distinct.filterNot(_.isRecorded)
    unread.foreach(entry => app.records.add(entry.takeLine(Origin(None, "", None, None))))
    app.stop()
  }

  private def thisThreadsOrigin: Origin =
    Origin.of(app.sc.getLocalProperties, app.sc.getCallSite().shortForm, queriesSites.get)

  private def close(action: Action, awaitsReaders: Entry => Boolean): Unit =
    for ((entry, isRead) <- action.takeEntries() if isRead || !(entry.isRecorded || awaitsReaders(entry))) {
      app.records.add(entry.takeLine(action.origin))
    }

  private def action(id: ActionId, origin: Origin): Action = actions.getOrElseUpdate(id, new Action(origin))

  private def counts(shuffleId: Int, settings: Settings, origin: Origin, reason: String): Counts =
    shuffles.getOrElseUpdate(shuffleId, new Entry(app, Some(shuffleId), settings, origin, reason).counts(shuffleId))

  private def whyUnplanned(properties: Properties, settings: Settings, origin: Origin): String =
    if (!settings.enabled) s"${Settings.Prefix}enabled is false."
    else if (isStreaming(properties)) Streaming
    else if (origin.query.isEmpty) "Of the shuffles of RDDs, aggplan plans only the aggregations of PySpark."
    else if ("false".equalsIgnoreCase(properties.getProperty("spark.sql.adaptive.enabled"))) NotAdaptive
    else NoMove

  /** What reads each exchange, for those that no rule sees. A map task names its exchange by the metrics that it updates. */
  private def noteKinds(plan: SparkPlanInfo, reader: String): Unit = {
    if (plan.nodeName == "Exchange" && reader != "other")
      plan.metrics.find(_.name == "data size").foreach(size => kinds.put(size.accumulatorId, reader))
    val kind = plan.nodeName match {
      case "Sort" | "InputAdapter" | "AQEShuffleRead" | "ShuffleQueryStage" | "aggplan:" => reader
      case name if name.startsWith("WholeStageCodegen") => reader
      case name if name.contains("Join") => "join"
      case name if name.endsWith("Aggregate") => "sql"
      case _ => "other"
    }
    plan.children.foreach(noteKinds(_, kind))
  }

  private def broadcastsIn(plan: SparkPlanInfo): Int = plan.nodeName match {
    case "AdaptiveSparkPlan" | "ReusedExchange" | "InMemoryTableScan" => 0
    case name => plan.children.map(broadcastsIn).sum + (if (name == "BroadcastExchange") 1 else 0)
  }
}

object Ledger {
  val Streaming = "aggplan does not plan streaming queries."
  val NotAdaptive = "Adaptive execution is off. Set spark.sql.adaptive.enabled to true."

  private val NoMove = Outcome.Empty.reason
  private val Remembered = 4096

  def isStreaming(properties: Properties): Boolean = properties.containsKey("sql.streaming.queryId")

  /** A query's id, or else a job's. */
  private type ActionId = Either[Long, Int]

  /** The exchanges that a query or job has touched, each with whether it was read. */
  private final class Action(val origin: Origin) {
    private val touched = mutable.LinkedHashMap[Entry, Boolean]()

    def add(entry: Entry, isRead: Boolean): Unit =
      synchronized(touched(entry) = isRead || touched.getOrElse(entry, false))

    def takeEntries(): Seq[(Entry, Boolean)] = synchronized {
      val entries = touched.toVector.sortBy(_._1.shuffle)
      touched.clear()
      entries
    }
  }

  private final case class StageShuffles(
      action: Option[Action],
      output: Option[Counts],
      inputs: Seq[Counts],
      measuresItself: Boolean,
      isAdded: Boolean) {

    /** Spark has one figure for a task that reads several shuffles. It is divided by their sizes. */
    lazy val shares: Seq[Double] = {
      val sizes = inputs.map(_.written + 1)
      sizes.map(_ / sizes.sum)
    }
  }
}
