package org.apache.spark.sql.aggplan

import scala.collection.mutable

import org.apache.spark.sql.catalyst.expressions.{Alias, Attribute, Cast, Expression, NamedExpression}
import org.apache.spark.sql.catalyst.plans.{InnerLike, LeftSemi}
import org.apache.spark.sql.execution.{FilterExec, ProjectExec, SortExec, SparkPlan}
import org.apache.spark.sql.execution.adaptive.{AQEShuffleReadExec, ExchangeQueryStageExec}
import org.apache.spark.sql.execution.aggregate.{
  BaseAggregateExec,
  HashAggregateExec,
  ObjectHashAggregateExec,
  SortAggregateExec
}
import org.apache.spark.sql.execution.exchange.Exchange
import org.apache.spark.sql.execution.joins.{BaseJoinExec, BroadcastHashJoinExec}

/** A row whose `keys` are not among the `sourceKeys` of `source` adds nothing to the query's result. */
final case class KeyLink(keys: Seq[Attribute], source: ExchangeQueryStageExec, sourceKeys: Seq[Attribute])

/**
 * Finds the stages whose keys may filter another, through any number of joins (predicate transfer).
 *
 * It follows the stage's columns up the query, for as long as dropping a row can only drop rows further up. At each
 * join that would drop an unmatched row, it follows the other side's keys down to the stages that they come from.
 */
final class KeyLinks(query: SparkPlan) {

  /** Pairs of a column of the filtered stage, and a column at the current operator that has its values. */
  private type Columns = Seq[(Attribute, Attribute)]

  private val known = mutable.Map[Int, Seq[KeyLink]]()

  def of(stage: ExchangeQueryStageExec): Seq[KeyLink] = known.getOrElseUpdate(
    stage.id, {
      val own = stage.output.filter(column => Expressions.hasExactEquality(column.dataType))
      pathTo(stage, query, Nil).toSeq.flatMap(up(_, own.zip(own)))
    })

  /** Whether another part of the query reads the same exchange. */
  def isReused(stage: ExchangeQueryStageExec): Boolean =
    query.exists(other => (other ne stage) && other.isInstanceOf[ExchangeQueryStageExec] && other.sameResult(stage))

  private def pathTo(stage: SparkPlan, node: SparkPlan, above: List[Step]): Option[List[Step]] =
    if (node eq stage) Some(above)
    else node.children.indices.flatMap(n => pathTo(stage, node.children(n), Step(node, n) :: above)).headOption

  private def up(above: List[Step], columns: Columns): Seq[KeyLink] = above match {
    case Step(node, side) :: rest if columns.nonEmpty =>
      node match {
        case _: Exchange | _: AQEShuffleReadExec => up(rest, columns)
        case _ if !Expressions.isHarmless(node) => Nil
        case _: FilterExec | _: SortExec => up(rest, columns)
        case project: ProjectExec => up(rest, forward(columns, copies(project.projectList)))
        case aggregate: BaseAggregateExec if isPlain(aggregate) =>
          up(
            rest,
            forward(forward(columns, copies(aggregate.groupingExpressions)), copies(aggregate.resultExpressions)))
        case join: BaseJoinExec if isOnKeys(join) =>
          val theirs = forward(columns, equalKeys(join, side))
          val links = if (Joins.dropsUnmatched(join, side)) down(join.children(1 - side), theirs) else Nil
          val onward = if (join.joinType.isInstanceOf[InnerLike]) (columns ++ theirs).distinct else columns
          links ++ (if (Joins.splits(join, side)) up(rest, onward) else Nil)
        case _ => Nil
      }
    case _ => Nil
  }

  /** The stages that hold every value that these columns have here, apart from null. */
  private def down(node: SparkPlan, wanted: Columns): Seq[KeyLink] = {
    val columns = wanted.filter(pair => node.outputSet.contains(pair._2))
    def backward(from: Columns, named: Seq[NamedExpression]): Columns = forward(from, copies(named).map(_.swap))
    node match {
      case _ if columns.isEmpty => Nil
      case stage: ExchangeQueryStageExec => Seq(KeyLink(columns.map(_._1), stage, columns.map(_._2)))
      case _: Exchange | _: AQEShuffleReadExec | _: FilterExec | _: SortExec => down(node.children.head, columns)
      case project: ProjectExec => down(project.child, backward(columns, project.projectList))
      case aggregate: BaseAggregateExec if isPlain(aggregate) =>
        down(aggregate.child, backward(backward(columns, aggregate.resultExpressions), aggregate.groupingExpressions))
      case join: BaseJoinExec if isOnKeys(join) =>
        val matches = join.joinType.isInstanceOf[InnerLike] || join.joinType == LeftSemi
        val equal = if (matches) forward(columns, equalKeys(join, 0) ++ equalKeys(join, 1)) else Nil
        join.children.flatMap(down(_, (columns ++ equal).distinct))
      case _ => Nil
    }
  }

  private def forward(columns: Columns, steps: Seq[(Attribute, Attribute)]): Columns =
    for ((origin, column) <- columns; (from, to) <- steps if from.exprId == column.exprId) yield origin -> to

  private def copies(named: Seq[NamedExpression]): Seq[(Attribute, Attribute)] = named.flatMap {
    case alias: Alias => column(alias.child).map(_ -> alias.toAttribute)
    case other => column(other).map(same => same -> same)
  }

  private def equalKeys(join: BaseJoinExec, side: Int): Seq[(Attribute, Attribute)] =
    Joins.keys(join, side).zip(Joins.keys(join, 1 - side)).flatMap { case (own, theirs) =>
      column(own).zip(column(theirs))
    }

  /** A filter hashes all whole numbers as longs, so a cast to a wider one changes nothing. */
  private def column(expression: Expression): Option[Attribute] = expression match {
    case attribute: Attribute => Some(attribute)
    case cast: Cast
        if Seq(cast, cast.child).forall(e => Expressions.isIntegral(e.dataType)) && Cast.canUpCast(
          cast.child.dataType,
          cast.dataType) =>
      column(cast.child)
    case _ => None
  }

  private def isOnKeys(join: BaseJoinExec): Boolean = Joins.isShuffled(join) || join.isInstanceOf[BroadcastHashJoinExec]

  private def isPlain(aggregate: BaseAggregateExec): Boolean =
    aggregate.isInstanceOf[HashAggregateExec] || aggregate.isInstanceOf[
      ObjectHashAggregateExec] || aggregate.isInstanceOf[SortAggregateExec]
}
