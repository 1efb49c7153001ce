package org.apache.spark.sql.aggplan

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.aggregate._
import org.apache.spark.sql.catalyst.plans.{FullOuter, LeftOuter, RightOuter}
import org.apache.spark.sql.catalyst.trees.TreeNodeTag
import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.adaptive.{AdaptiveSparkPlanExec, AQEShuffleReadExec, QueryStageExec}
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec
import org.apache.spark.sql.execution.columnar.InMemoryTableScanExec
import org.apache.spark.sql.execution.datasources.v2.{BatchScanExec, FileScan}
import org.apache.spark.sql.execution.exchange.{Exchange, ReusedExchangeExec}
import org.apache.spark.sql.execution.joins.BaseJoinExec
import org.apache.spark.sql.execution.python.EvalPythonExec
import org.apache.spark.sql.execution.window.WindowExecBase
import org.apache.spark.sql.types.{DoubleType, FloatType}

/** What can be told of some rows from the operators that made them, down to the tables. */
object Lineage {
  private val Repeatable = TreeNodeTag[Boolean]("aggplan.repeatable")

  def nodes(plan: SparkPlan): Seq[SparkPlan] = plan +: inputs(plan).flatMap(nodes)

  /** Whether anything has dropped rows, so that the keys that are left may make a useful filter. */
  def isSelective(plan: SparkPlan): Boolean = nodes(plan).exists {
    case filter: FilterExec => Expressions.conjuncts(filter.condition).exists(!_.isInstanceOf[IsNotNull])
    case scan: FileSourceScanExec => scan.partitionFilters.exists(!_.isInstanceOf[IsNotNull])
    case join: BaseJoinExec => !Seq(LeftOuter, RightOuter, FullOuter).contains(join.joinType)
    case _: LocalTableScanExec | _: RangeExec | _: BatchScanExec | _: InMemoryTableScanExec => true
    case _ => false
  }

  /**
   * Whether these columns hold the same rows if Spark has to compute them again.
   * Only then may they be read twice, or make a filter. An operator that is not known here may differ.
   */
  def isRepeatable(plan: SparkPlan, columns: AttributeSet): Boolean = {
    def below(needed: Iterable[Expression]): Boolean = needed.forall(_.deterministic) && {
      val references = AttributeSet(needed.flatMap(_.references))
      plan.children.forall(child => isRepeatable(child, references.intersect(child.outputSet)))
    }
    def byPosition(input: SparkPlan): Boolean =
      isRepeatable(
        input,
        AttributeSet(plan.output.zip(input.output).collect { case (own, theirs) if columns.contains(own) => theirs }))
    plan match {
      case read: PlannedRead if read.output != read.child.output => isRepeatable(read.child, read.child.outputSet)
      case _: QueryStageExec | _: ReusedExchangeExec | _: AdaptiveSparkPlanExec | _: UnionExec =>
        inputs(plan).forall(byPosition)
      case _: Explained | _: Exchange | _: AQEShuffleReadExec | _: SortExec | _: CoalesceExec | _: WholeStageCodegenExec |
          _: InputAdapter | _: ColumnarToRowExec | _: RowToColumnarExec => below(columns)
      case project: ProjectExec => below(project.projectList.filter(column => columns.contains(column.toAttribute)))
      case _: FilterExec | _: BaseJoinExec | _: ExpandExec | _: GenerateExec | _: EvalPythonExec =>
        below(columns.toSeq ++ plan.expressions)
      case window: WindowExecBase => columns.subsetOf(window.child.outputSet) && below(columns)
      case aggregate: BaseAggregateExec =>
        val results = aggregate.resultExpressions.filter(column => columns.contains(column.toAttribute))
        val keys = AttributeSet(aggregate.groupingExpressions.map(_.toAttribute))
        val functions = if (results.forall(_.references.subsetOf(keys))) Nil else aggregate.aggregateExpressions
        val inputs = if (functions.isEmpty) Nil else functions ++ aggregate.child.output
        functions.forall(isExact) && below(results ++ aggregate.groupingExpressions ++ inputs)
      case cache: InMemoryTableScanExec => isRepeatableCache(cache.relation.cachedPlan)
      case scan: BatchScanExec =>
        scan.scan.isInstanceOf[FileScan] || scan.scan.getClass.getName.startsWith("org.apache.iceberg.")
      case scan: RDDScanExec => scan.rdd.isCheckpointed
      case _: FileSourceScanExec | _: RangeExec | _: LocalTableScanExec => true
      case _ => plan.getClass.getSimpleName == "HiveTableScanExec"
    }
  }

  /** Whether the order of rows matters at most to the last bits of a floating-point result. */
  def ignoresOrder(function: AggregateExpression): Boolean =
    function.deterministic && (function.aggregateFunction match {
      case _: Count | _: Sum | _: Average | _: Min | _: Max | _: BitAggregate | _: CentralMomentAgg | _: Covariance |
          _: PearsonCorrelation | _: HyperLogLogPlusPlus => true
      case _ => false
    })

  /** The answer is kept, since each cache in a loop may read the one before it several times. */
  private def isRepeatableCache(cached: SparkPlan): Boolean = cached.getTagValue(Repeatable).getOrElse {
    val answer = isRepeatable(cached, cached.outputSet)
    cached.setTagValue(Repeatable, answer)
    answer
  }

  private def isExact(function: AggregateExpression): Boolean =
    ignoresOrder(function) && (function.aggregateFunction match {
      case _: Min | _: Max => Expressions.hasExactEquality(function.dataType)
      case other =>
        !other.aggBufferAttributes.exists(buffer => buffer.dataType == DoubleType || buffer.dataType == FloatType)
    })

  private def inputs(plan: SparkPlan): Seq[SparkPlan] = plan match {
    case stage: QueryStageExec => Seq(stage.plan)
    case reused: ReusedExchangeExec => Seq(reused.child)
    case adaptive: AdaptiveSparkPlanExec => Seq(adaptive.executedPlan)
    case _ => plan.children
  }
}
