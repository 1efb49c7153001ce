package org.apache.spark.sql.aggplan

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.aggregate._
import org.apache.spark.sql.catalyst.plans.{FullOuter, LeftOuter, RightOuter}
import org.apache.spark.sql.execution.{FilterExec, ProjectExec, SortExec, SparkPlan}
import org.apache.spark.sql.execution.aggregate.{BaseAggregateExec, HashAggregateExec, SortAggregateExec}
import org.apache.spark.sql.execution.joins.{BaseJoinExec, BroadcastHashJoinExec}

/**
 * Where an aggregate above a join reads only one side's values, each rack aggregates that side first (eager aggregation).
 *
 * {{{
 *   count(o.id) by c.id             merge of the counts, by c.id
 *   +- join on c.id = o.customer    +- join on c.id = o.customer
 *      :- c                    =>      :- c
 *      +- o                            +- count(o.id) by o.customer, in each rack
 * }}}
 *
 * A join that repeats a row repeats its partial result, so the merge comes out the same.
 * The right side of a semi or anti join needs no aggregate above: each rack drops its repeated rows.
 */
object CombineBeforeJoin extends StageMove {
  override def apply(plan: SparkPlan, stage: Stage): SparkPlan = if (!isWanted(stage)) plan
  else stage.rewrite(plan) {
    case (join: BaseJoinExec, above) if Joins.isShuffled(join) && Joins.onlyLooksUp(join) =>
      val route = routeTo(new Sides(join, above, stage), 1, Nil, join.right.outputSet, isOuter = false)
      route.flatMap(route => follow(route, Nil, stage).map(route.rebuild(_, Nil))).getOrElse(join)
    case (top: BaseAggregateExec, above) if startsFromRows(top) =>
      val needed = AttributeSet(top.groupingExpressions.flatMap(_.references))
      routes(top.child, top.aggregateExpressions, needed, isOuter = false, Step(top, 0) :: above, stage)
        .sortBy(-_.read.input.shuffle.bytes).headOption.fold[SparkPlan](top)(merged(top, needed.toSeq, _, stage))
  }

  /**
   * The way from an aggregate down to a read.
   *
   * @param functions the aggregate's, on the read's columns
   * @param keys the read's columns that the operators on the way need
   * @param isOuter whether a join on the way may give nulls in place of the read's row
   * @param rebuild gives the aggregate's child over a new read, carrying these further columns up
   */
  private final case class Route(
      sides: Sides,
      side: Int,
      functions: Seq[AggregateExpression],
      keys: Seq[Attribute],
      isOuter: Boolean,
      rebuild: (PlannedRead, Seq[Attribute]) => SparkPlan) {
    def read: PlannedRead = sides.reads(side).get

    def under(operator: (SparkPlan, Seq[Attribute]) => SparkPlan): Route =
      copy(rebuild = (read, carried) => operator(rebuild(read, carried), carried))
  }

  private def isWanted(stage: Stage): Boolean = stage.run.settings.allows("combine") && !stage.run.settings.observe

  private def startsFromRows(top: BaseAggregateExec): Boolean = {
    val functions = top.aggregateExpressions
    (top.isInstanceOf[HashAggregateExec] || top.isInstanceOf[SortAggregateExec]) && !Expressions.callsUser(top) &&
    Seq(Partial, Complete).exists(mode => functions.forall(_.mode == mode)) &&
    functions.forall(function =>
      Lineage.ignoresOrder(function) && !function.isDistinct && function.aggregateFunction.isInstanceOf[
        DeclarativeAggregate]) &&
    functions.flatMap(_.aggregateFunction.aggBufferAttributes).forall(buffer => UnsafeRow.isMutable(buffer.dataType))
  }

  private def routes(
      node: SparkPlan,
      functions: Seq[AggregateExpression],
      needed: AttributeSet,
      isOuter: Boolean,
      above: List[Step],
      stage: Stage): Seq[Route] = {
    def below(side: Int, own: Seq[AggregateExpression], columns: AttributeSet, outer: Boolean): Seq[Route] =
      routes(node.children(side), own, columns, outer, Step(node, side) :: above, stage)
    def sameOver(side: Int): (SparkPlan, Seq[Attribute]) => SparkPlan =
      (child, _) => node.withNewChildren(node.children.updated(side, child))
    val inputs = AttributeSet(functions.flatMap(_.references))
    node match {
      case _ if Expressions.callsUser(node) => Nil
      case project: ProjectExec =>
        val aliases = AttributeMap(project.projectList.collect { case alias: Alias =>
          alias.toAttribute -> alias.child
        })
        val kept = project.projectList.filter(column => needed.contains(column.toAttribute))
        val inlined = functions.map(_.transformUp { case column: Attribute =>
          aliases.getOrElse(column, column)
        }.asInstanceOf[AggregateExpression])
        // An outer join above would give null for the alias, where its expression might not.
        if (isOuter && inputs.exists(aliases.contains)) Nil
        else below(0, inlined, AttributeSet(kept.flatMap(_.references)), isOuter).map(_.under((child, carried) =>
          ProjectExec(kept ++ carried, child)))
      case _: FilterExec | _: SortExec =>
        below(0, functions, needed ++ node.references, isOuter).map(_.under(sameOver(0)))
      case join: BaseJoinExec if Joins.isShuffled(join) || join.isInstanceOf[BroadcastHashJoinExec] =>
        val sides = new Sides(join, above, stage)
        Seq(0, 1).filter(side => inputs.subsetOf(join.children(side).outputSet)).flatMap { side =>
          val outer = isOuter || !Joins.splits(join, side)
          val columns = needed ++ join.references
          val givesRows = Joins.splits(join, side) || Seq(LeftOuter, RightOuter, FullOuter).contains(join.joinType)
          if (!givesRows) Nil
          else if (sides.reads(side).isDefined) routeTo(sides, side, functions, columns, outer).toSeq
          else below(side, functions, columns, outer).map(_.under(sameOver(side)))
        }
      case _ => Nil
    }
  }

  private def routeTo(
      sides: Sides,
      side: Int,
      functions: Seq[AggregateExpression],
      needed: AttributeSet,
      isOuter: Boolean): Option[Route] =
    for {
      read <- sides.reads(side)
      keys = read.output.filter(needed.contains).distinct
      if Joins.canShrink(read) && !read.input.outcome.moves.exists(_.name == "combine")
      if keys.nonEmpty && keys.forall(key => Expressions.hasExactEquality(key.dataType))
      if read.input.keyed.asInstanceOf[Expression].references.subsetOf(AttributeSet(keys))
    } yield Route(sides, side, functions, keys, isOuter, (changed, _) => sides.replaced(side, changed))

  private def merged(top: BaseAggregateExec, grouping: Seq[Attribute], route: Route, stage: Stage): SparkPlan = {
    val own = route.functions.map(_.aggregateFunction.asInstanceOf[DeclarativeAggregate])
    // Under an outer join, a count that is null tells a missing row from a row of nulls.
    val marker = if (route.isOuter && own.nonEmpty) Seq(Count(Literal(1)).toAggregateExpression()) else Nil
    follow(route, route.functions ++ marker, stage) match {
      case None => top
      case Some(read) =>
        val carried = read.output.drop(route.keys.size)
        val ofMissingRow = route.functions.flatMap(bufferOfNulls)
        val expected = top.aggregateExpressions.flatMap(_.aggregateFunction.inputAggBufferAttributes)
        val buffers = for ((buffer, n) <- expected.zipWithIndex) yield {
          Alias(if (marker.isEmpty) carried(n) else If(IsNull(carried.last), ofMissingRow(n), carried(n)), buffer.name)(
            buffer.exprId)
        }
        val child = ProjectExec(grouping ++ buffers, route.rebuild(read, carried))
        val functions = top.aggregateExpressions.map(function =>
          function.copy(mode = if (function.mode == Partial) PartialMerge else Final, filter = None))
        (top: @unchecked) match {
          case hash: HashAggregateExec =>
            hash.copy(aggregateExpressions = functions, initialInputBufferOffset = grouping.size, child = child)
          case sort: SortAggregateExec =>
            sort.copy(aggregateExpressions = functions, initialInputBufferOffset = grouping.size, child = child)
        }
    }
  }

  /** The partial result of one row whose columns are all null. */
  private def bufferOfNulls(expression: AggregateExpression): Seq[Expression] = {
    val function = expression.aggregateFunction.asInstanceOf[DeclarativeAggregate]
    val initial = AttributeMap(function.aggBufferAttributes.zip(function.initialValues))
    for ((update, start) <- function.updateExpressions.zip(function.initialValues)) yield {
      expression.filter.fold(update)(If(_, update, start)).transformUp {
        case column: Attribute => initial.getOrElse(column, Literal(null, column.dataType))
      }
    }
  }

  /** Aggregates the route's read in each rack, if a sample shows that this pays. */
  private def follow(route: Route, wanted: Seq[AggregateExpression], stage: Stage): Option[PlannedRead] = {
    import stage.run
    val read = route.read
    val shuffle = read.input.shuffle
    lazy val planner = route.sides.planner
    def pays(share: Double): Boolean =
      run.settings.forces("combine") || planner.isWorth(planner.afterShrinking(route.side, share))
    if (!run.matters(shuffle.bytes) || !pays(0)) return None

    val functions = wanted.map(_.copy(mode = Partial))
    val buffers = functions.flatMap(_.aggregateFunction.inputAggBufferAttributes)
    val partial = HashAggregateExec(
      None,
      isStreaming = false,
      None,
      route.keys,
      functions,
      functions.flatMap(_.aggregateFunction.aggBufferAttributes),
      0,
      route.keys ++ buffers,
      read)
    val merger = CombineInRacks.merger(read, stage)(rows => partial.withNewChildren(Seq(rows)))
    val level = run.inRacks(shuffle)
    val key = (route.keys ++ functions.flatMap(_.children)).map(BindReferences.bindReference(_, read.output))
    val share = shuffle.remember(("sample", key)) {
      val combine = new Combine(run)
      val merges = combine.trial(shuffle, combine.typicalGroups(level), merger)
      merges.map(_._2).sum / math.max(merges.flatMap(_._1).sum, 1)
    }
    if (!pays(share)) return None
    val label = s"combine in ${run.places(level)} before the join"
    val (made, ran) =
      shuffle.remember(("combine", key))(run.level(shuffle, level, run.shares(level), label)(merger.merged(
        _,
        isSample = false)))
    val reason = Wording.saving(run.cluster, planner.traffic, planner.afterShrinking(route.side, share))
    val input = read.input.after(
      Move("combine", label, reason, Seq(ran.copy(plannedBytes = shuffle.bytes * share))),
      read.input.layout.copy(shuffle = made))
    Some(read.replaced(input, route.keys ++ buffers.map(_.newInstance().withNullability(true))))
  }
}
