package org.apache.spark.sql.aggplan

import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.Attribute
import org.apache.spark.sql.catalyst.plans.physical.{Partitioning, SinglePartition}
import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.adaptive.ShuffleQueryStageExec
import org.apache.spark.sql.execution.metric.{SQLMetric, SQLMetrics}

/** A shuffle, and what each task reads of it. */
final case class Layout(shuffle: Written, shares: Seq[Share]) {

  /** Whether each task reads from every map. Only then can another shuffle take this one's place. */
  def isWhole: Boolean = shares.forall(_.maps.isEmpty)
}

/**
 * One input of a stage, as the moves have left it so far.
 *
 * @param stock what Spark would have read. An input that aggplan wrote from a part of the stage has none.
 * @param keyed how the shuffle's rows are divided among its partitions
 * @param kind what reads it, as the record names that
 * @param isPartitioned whether each task's rows lie in one place, where the task will run
 * @param tried the sources of filters that have been weighed
 */
final case class Input(
    layout: Layout,
    stock: Option[Layout],
    stage: Option[ShuffleQueryStageExec],
    keyed: Partitioning,
    kind: String,
    outcome: Outcome = Outcome.Empty,
    isLocalRead: Boolean = false,
    isPartitioned: Boolean = false,
    tried: Set[Any] = Set.empty) {

  def shuffle: Written = layout.shuffle

  def shares: Seq[Share] = layout.shares

  def isChanged: Boolean = !stock.contains(layout)

  def after(move: Move, changed: Layout): Input =
    copy(layout = changed, outcome = outcome.copy(moves = outcome.moves :+ move))

  def declining(reason: String): Input = copy(outcome = outcome.copy(declined = outcome.declined :+ reason))
}

/** Reads an input of a stage in place of `child`, which is what Spark would have run. */
final case class PlannedRead(child: SparkPlan, @transient input: Input)(
    override val output: Seq[Attribute],
    override val outputPartitioning: Partitioning,
    @transient val run: Run)
    extends Explained {

  override def label: String =
    if (input.stock.isEmpty && !input.outcome.isPlanned) "written as a shuffle" else input.outcome.label

  override lazy val metrics: Map[String, SQLMetric] =
    Map("crossing" -> SQLMetrics.createSizeMetric(sparkContext, s"bytes ${Wording.across(run.cluster)}"))

  def replaced(
      changed: Input,
      columns: Seq[Attribute] = output,
      partitioning: Partitioning = outputPartitioning): PlannedRead =
    PlannedRead(child, changed)(columns, partitioning, run)

  override protected def doExecute(): RDD[InternalRow] = {
    val entry = input.shuffle.entry
    val stock = input.stock.fold(Traffic.Zero)(layout => run.modelled(layout.shuffle, layout.shares))
    val planned =
      if (input.outcome.planned != Traffic.Zero) input.outcome.planned else run.modelled(input.shuffle, input.shares)
    entry.explain(input.kind, input.outcome.copy(stock = stock, planned = planned))
    // The UI learns of this operator only after the added stages have run, so their bytes are sent from here.
    val earlier =
      child.collect { case inner: PlannedRead => inner.metrics("crossing") }.map(metric => metric.id -> metric.value)
    val added = input.stock.map(_ => metrics("crossing").id -> run.cluster.crossing(entry.meter.value).round)
    SQLMetrics.postDriverMetricsUpdatedByValue(
      sparkContext,
      sparkContext.getLocalProperty(SQLExecution.EXECUTION_ID_KEY),
      earlier ++ added)
    PlannedRead.rows(run.read(input.shuffle, input.shares, inOrder = false, metrics.get("crossing")))
  }

  /** Spark reuses a stage only if its reads give the same rows to the same tasks. */
  override protected def doCanonicalize(): SparkPlan = {
    val layout = Layout(input.shuffle, input.shares.map(_.copy(machines = Nil)))
    PlannedRead(child.canonicalized, Input(layout, None, None, SinglePartition, ""))(output, outputPartitioning, run)
  }

  override protected def otherCopyArgs: Seq[AnyRef] = Seq(output, outputPartitioning, run)

  override protected def withNewChildInternal(newChild: SparkPlan): SparkPlan =
    PlannedRead(newChild, input)(output, outputPartitioning, run)
}

object PlannedRead {
  def rows(pairs: RDD[Product2[Any, Any]]): RDD[InternalRow] =
    pairs.mapPartitionsInternal(_.map(_._2.asInstanceOf[InternalRow]))

  /** The read under an operator, with or without a sort between them. */
  def under(child: SparkPlan): Option[PlannedRead] = child match {
    case read: PlannedRead => Some(read)
    case sort: SortExec => Some(sort.child).collect { case read: PlannedRead => read }
    case _ => None
  }

  /** The same child over another input. */
  def put(child: SparkPlan, input: SparkPlan): SparkPlan = child match {
    case sort: SortExec => sort.withNewChildren(Seq(input))
    case _ => input
  }
}
