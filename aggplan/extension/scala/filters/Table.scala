package org.apache.spark.sql.aggplan

import org.apache.spark.MapOutputStatistics
import org.apache.spark.broadcast.Broadcast
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{AttributeSet, Expression}
import org.apache.spark.sql.catalyst.plans.physical.{HashPartitioning, Partitioning}
import org.apache.spark.sql.catalyst.trees.TreeNodeTag
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.adaptive.{BroadcastQueryStageExec, ExchangeQueryStageExec, ShuffleQueryStageExec}
import org.apache.spark.sql.execution.exchange.{BroadcastExchangeExec, ShuffleExchangeExec}
import org.apache.spark.sql.execution.joins.BroadcastRows

/** Finished rows that can be filtered, or can make a filter: a shuffle or a broadcast. */
sealed trait Table {
  def plan: SparkPlan

  /** The stage that wrote it, if filters may be looked for through that. */
  def stage: Option[ExchangeQueryStageExec]

  def rows: Long

  /** What each machine holds. The driver has a broadcast, so that holds none. */
  def bytes: Map[String, Double]

  /** Runs the task on all rows, or on those of some partitions, where they lie. */
  def scan[A](partitions: Option[Range], description: String)(task: Iterator[InternalRow] => A): Seq[A]

  def remember[A](key: Any)(make: => A): A

  /** Whether it has the same keys when it is computed again, so that a filter made of it never grows old. */
  lazy val isRepeatable: Boolean =
    Lineage.isRepeatable(
      plan,
      AttributeSet(plan.output.filter(column => Expressions.hasExactEquality(column.dataType))))

  /** So small that making its filter costs no more than sampling it. */
  def isSmall: Boolean = bytes.isEmpty || rows <= 30000
}

final case class ShuffleTable(
    plan: SparkPlan,
    stage: Option[ExchangeQueryStageExec],
    shuffle: Written,
    keyed: Partitioning)(run: Run) extends Table {
  override def rows: Long = shuffle.rows

  override lazy val bytes: Map[String, Double] = run.bytesByMachine(shuffle)

  override def remember[A](key: Any)(make: => A): A = shuffle.remember(key)(make)

  override def scan[A](partitions: Option[Range], description: String)(task: Iterator[InternalRow] => A): Seq[A] = {
    val all = run.shares(run.inRacks(shuffle))
    val shares = partitions.fold(all)(range => all.map(_.copy(range = range)).distinct)
    run.charged(shuffle.entry)(run.jobs.collect(
      PlannedRead.rows(run.read(shuffle, shares, inOrder = false)),
      description)(task))
  }

  /** Whether rows with equal keys are in the same partition of both. */
  def isAlignedWith(other: ShuffleTable, pairs: Seq[(Expression, Expression)]): Boolean = (keyed, other.keyed) match {
    case (own: HashPartitioning, theirs: HashPartitioning) =>
      own.numPartitions == theirs.numPartitions && own.expressions.size == theirs.expressions.size &&
      own.expressions.zip(theirs.expressions).forall { case (a, b) =>
        a.dataType == b.dataType && pairs.exists(pair => pair._1.semanticEquals(a) && pair._2.semanticEquals(b))
      }
    case _ => false
  }
}

final case class BroadcastTable(plan: BroadcastQueryStageExec, relation: Broadcast[Any], memory: Recent[Any, Any])
    extends Table {
  override def stage: Option[ExchangeQueryStageExec] = Some(plan)

  override def rows: Long = plan.getRuntimeStatistics.rowCount.fold(0L)(_.toLong)

  override def bytes: Map[String, Double] = Map.empty

  override def remember[A](key: Any)(make: => A): A = memory.getOrElseUpdate(key, make).asInstanceOf[A]

  override def scan[A](partitions: Option[Range], description: String)(task: Iterator[InternalRow] => A): Seq[A] =
    Seq(task(BroadcastRows(relation.value)))
}

object Table {
  private val Filtered = TreeNodeTag[Written]("aggplan.filtered")
  private val Memory = TreeNodeTag[Recent[Any, Any]]("aggplan.memory")

  /** One that has been filtered is not filtered again to make a filter. */
  def of(read: PlannedRead, run: Run): ShuffleTable =
    ShuffleTable(
      read,
      read.input.stage.filterNot(_ => read.input.outcome.isPlanned),
      read.input.shuffle,
      read.input.keyed)(run)

  /** Later filters are made from what is left of the stage. */
  def noteFiltered(stage: ShuffleQueryStageExec, left: Written): Unit = stage.setTagValue(Filtered, left)

  /** A stage that is still running is waited for, unless Spark expects it to be larger than `mostBytes`. */
  def of(stage: ExchangeQueryStageExec, mostBytes: Double, run: Run): Option[Table] = stage match {
    case shuffled: ShuffleQueryStageExec if shuffled.shuffle.getClass == classOf[ShuffleExchangeExec] =>
      def result = Some(shuffled.materialize()).filter(
        _.isCompleted || shuffled.logicalLink.exists(_.stats.sizeInBytes.toDouble <= mostBytes))
      val left = shuffled.getTagValue(Filtered).map(ShuffleTable(shuffled, None, _, shuffled.outputPartitioning)(run))
      left.orElse(result.map(run.jobs.await).collect { case statistics: MapOutputStatistics =>
        ShuffleTable(
          shuffled,
          Some(shuffled),
          Inputs.written(shuffled, statistics, run.app, run.settings),
          shuffled.outputPartitioning)(run)
      })
    case broadcast: BroadcastQueryStageExec if broadcast.broadcast.isInstanceOf[BroadcastExchangeExec] =>
      val memory = broadcast.getTagValue(Memory).getOrElse(new Recent[Any, Any](64))
      broadcast.setTagValue(Memory, memory)
      Some(BroadcastTable(broadcast, run.jobs.await(broadcast.materialize()).asInstanceOf[Broadcast[Any]], memory))
    case _ => None
  }
}
