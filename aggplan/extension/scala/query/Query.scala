package org.apache.spark.sql.aggplan

import org.apache.spark.SparkContext
import org.apache.spark.sql.catalyst.plans.logical.{RebalancePartitions, RepartitionByExpression}
import org.apache.spark.sql.catalyst.trees.TreeNodeTag
import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.adaptive.{AdaptiveSparkPlanExec, AQEShuffleReadExec, QueryStageExec}
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec
import org.apache.spark.sql.execution.command.DataWritingCommandExec
import org.apache.spark.sql.execution.datasources.WriteFilesExec
import org.apache.spark.sql.execution.exchange.Exchange
import org.apache.spark.sql.execution.joins.BaseJoinExec
import org.apache.spark.sql.execution.python.EvalPythonExec
import org.apache.spark.sql.execution.window.{WindowExecBase, WindowGroupLimitExec}

/** How much of a stage may change without the program being able to tell. */
sealed trait Freedom

object Freedom {

  /** Only the query's rows can be seen. */
  case object Any extends Freedom

  /** Something in the stage can tell its partitions apart, so each must have stock's rows. */
  case object SamePartitions extends Freedom

  /** Something in a later stage can. Spark chooses those partitions by this stage's bytes, so nothing may change. */
  case object None extends Freedom
}

/** The query around a stage that adaptive execution is about to run. */
final class Query(sc: SparkContext, stage: SparkPlan) {
  import Query._

  val caller: Caller = Caller.ofThisThread

  /** All that has yet to run. Its leaves are the stages that have started. */
  val whole: Option[SparkPlan] = stage.collect { case input: QueryStageExec =>
    input.getTagValue(Whole)
  }.flatten.headOption

  val execution: Option[QueryExecution] =
    Option(sc.getLocalProperty(SQLExecution.EXECUTION_ID_KEY)).flatMap(id =>
      Option(SQLExecution.getQueryExecution(id.toLong)))

  val writes: Boolean = caller.isLastStage && (caller.writes || stage.exists(_.isInstanceOf[DataWritingCommandExec]))

  /** Whether Spark runs only as many of the stage's tasks as it takes to get some rows. */
  val stopsEarly: Boolean =
    caller.isLastStage && (stage.isInstanceOf[CollectLimitExec] || stage.isInstanceOf[CollectTailExec] ||
      (caller.takesSome && !stage.isInstanceOf[TakeOrderedAndProjectExec]))

  lazy val freedom: Freedom = {
    val here = observers(stage)
    val isSeenLater = !caller.isLastStage && (caller.seesPartitions || whole.forall(observers(_) > here))
    // Spark drops a repartition that a join has done already, and each key must still go to one file.
    def repartitions = execution.forall(_.optimizedPlan.exists(node =>
      node.isInstanceOf[RepartitionByExpression] || node.isInstanceOf[RebalancePartitions]))
    if (isSeenLater) Freedom.None
    else if (here > 0 || caller.seesPartitions || stopsEarly || stage.exists(
        _.isInstanceOf[LimitExec]) || (writes && repartitions)) Freedom.SamePartitions
    else Freedom.Any
  }

  def cleanUpWithQuery(shuffleId: Int): Unit =
    for (query <- execution; adaptive <- query.executedPlan.collectFirst { case plan: AdaptiveSparkPlanExec => plan }) {
      ThisSpark.cleanUpWith(adaptive.context, shuffleId)
    }
}

object Query {
  private val Whole = TreeNodeTag[SparkPlan]("aggplan.whole")

  /** Operators of Python, R and typed Datasets that are given a row or a group at a time, and never a partition. */
  private val ByRowOrGroup =
    "(FlatMap(Co)?GroupsIn|AggregateIn|ArrowAggregate|MapGroups|CoGroup|MapElements|AppendColumns|" +
      "SerializeFromObject|DeserializeToObject).*"

  def show(plan: SparkPlan): Unit = plan.foreach {
    case stage: QueryStageExec => stage.setTagValue(Whole, plan)
    case _ =>
  }

  /** How many operators may tell partitions apart. One that is not known here may. */
  private def observers(plan: SparkPlan): Int =
    plan.collect { case node if node.children.nonEmpty && !isBlind(node) => node }.size

  private def isBlind(node: SparkPlan): Boolean = node.expressions.forall(_.deterministic) && (node match {
    case _: ProjectExec | _: FilterExec | _: SortExec | _: BaseAggregateExec | _: BaseJoinExec | _: Exchange | _: AQEShuffleReadExec |
        _: WindowExecBase | _: WindowGroupLimitExec | _: ExpandExec | _: GenerateExec | _: UnionExec | _: CoalesceExec |
        _: LimitExec | _: TakeOrderedAndProjectExec | _: CollectMetricsExec | _: EvalPythonExec |
        _: DataWritingCommandExec | _: WriteFilesExec => true
    case _ => node.getClass.getSimpleName.matches(ByRowOrGroup)
  })
}
