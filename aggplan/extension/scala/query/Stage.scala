package org.apache.spark.sql.aggplan

import org.apache.spark.ShuffleDependency
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.expressions.Expression
import org.apache.spark.sql.catalyst.plans.physical.{HashPartitioning, Partitioning, PartitioningCollection}
import org.apache.spark.sql.execution.{CollapseCodegenStages, SortExec, SparkPlan}
import org.apache.spark.sql.execution.adaptive.BroadcastQueryStageExec
import org.apache.spark.sql.execution.exchange.ShuffleExchangeExec

/** An operator of a stage, and which of its children is meant. */
final case class Step(parent: SparkPlan, child: Int)

/** A move: from a stage's plan to one that sends fewer bytes. It may run jobs. */
trait StageMove {
  def apply(plan: SparkPlan, stage: Stage): SparkPlan
}

/** A stage that is being planned, and what its moves have in common. */
final case class Stage(run: Run, query: Query, freedom: Freedom) {

  /** Changes the operators from the bottom up. Each is given the steps above it, the nearest first. */
  def rewrite(
      plan: SparkPlan,
      above: List[Step] = Nil)(change: PartialFunction[(SparkPlan, List[Step]), SparkPlan]): SparkPlan = {
    val node = plan match {
      case _: Explained => plan
      case _ => plan.withNewChildren(plan.children.zipWithIndex.map { case (child, n) =>
          rewrite(child, Step(plan, n) :: above)(change)
        })
    }
    change.applyOrElse((node, above), (_: (SparkPlan, List[Step])) => node)
  }

  /** A shuffle of what Spark's own operators make of a read's rows. */
  def shuffled(
      read: PlannedRead,
      pairs: RDD[Product2[Any, Any]])(operators: SparkPlan => SparkPlan): ShuffleDependency[_, _, _] =
    exchange(read.input.keyed, operators(Rows(read.output, PlannedRead.rows(pairs)))).shuffleDependency

  /** Whether a part of the stage can run as a stage of its own, and run again, with no trace. */
  def canWrite(part: SparkPlan): Boolean = {
    val nodes = Stage.nodes(part)
    keysOf(part.outputPartitioning, part).isDefined && Lineage.isRepeatable(part, part.outputSet) && !nodes.exists(
      Expressions.callsUser) &&
    nodes.forall(node => node.children.nonEmpty || node.isInstanceOf[BroadcastQueryStageExec])
  }

  /**
   * Runs `changed`, which gives the rows of `stock`, and writes them as a shuffle.
   * Gives a plan that reads them back with stock's partitions and order.
   */
  def write(
      stock: SparkPlan,
      changed: SparkPlan,
      partitions: Layout,
      description: String)(input: Input => Input): SparkPlan = {
    val unsorted = changed match {
      case sort: SortExec => sort.child
      case other => other
    }
    val part = CopyBroadcasts(unsorted, this)
    val source = Stage.reads(part).head.input
    val keyed = HashPartitioning(keysOf(stock.outputPartitioning, stock).get, partitions.shuffle.keys.count)
    val written = source.stock.getOrElse(source.layout).shuffle.remember(part.canonicalized) {
      val added = exchange(keyed, part)
      val machines = Seq.tabulate(added.numMappers)(task =>
        source.shares.lift(task).flatMap(_.machines.headOption)
          .getOrElse(run.cluster.workers(task % run.cluster.workers.size)))
      run.write(
        added.shuffleDependency,
        source.shuffle,
        machines,
        description,
        Some(() => added.runtimeStatistics.rowCount.fold(0L)(_.toLong)))
    }
    val layout = Layout(written, partitions.shares.map(share => Share(None, share.range)))
    val read = PlannedRead(part, input(Input(layout, None, None, keyed, source.kind)))(
      part.output,
      stock.outputPartitioning,
      run)
    if (stock.outputOrdering.isEmpty) read else SortExec(stock.outputOrdering, global = false, read)
  }

  /** The expressions by whose hash the plan's rows are partitioned. */
  private def keysOf(partitioning: Partitioning, plan: SparkPlan): Option[Seq[Expression]] = partitioning match {
    case several: PartitioningCollection => several.partitionings.flatMap(keysOf(_, plan)).headOption
    case hashed: Expression
        if Stage.Hashed(hashed.getClass.getSimpleName) && hashed.references.subsetOf(plan.outputSet) =>
      Some(hashed.children)
    case _ => None
  }

  private def exchange(partitioning: Partitioning, plan: SparkPlan): ShuffleExchangeExec =
    ShuffleExchangeExec(partitioning, CollapseCodegenStages().apply(plan))
}

object Stage {
  // The second came with Spark 3.5.1, so it cannot be named as a class.
  private val Hashed = Set("HashPartitioning", "CoalescedHashPartitioning")

  /** The stage's own operators, down to its reads. */
  def nodes(plan: SparkPlan): Seq[SparkPlan] = plan match {
    case _: Explained => Seq(plan)
    case _ => plan +: plan.children.flatMap(nodes)
  }

  def reads(plan: SparkPlan): Seq[PlannedRead] = nodes(plan).collect { case read: PlannedRead => read }
}
