package org.apache.spark.sql.aggplan

import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.adaptive.{BroadcastQueryStageExec, ExchangeQueryStageExec}
import org.apache.spark.sql.execution.command.DataWritingCommandExec

/**
 * Runs as adaptive execution creates each stage. By then the stage's inputs are written, and Spark has chosen its
 * operators and partitions. The moves change only what the stage reads, and where:
 *
 * {{{
 *   HashAggregate                      HashAggregate
 *   +- AQEShuffleRead coalesced   =>   +- aggplan: combine in 3 racks
 *      +- ShuffleQueryStage 0             +- AQEShuffleRead coalesced
 *                                            +- ShuffleQueryStage 0
 * }}}
 *
 * If no move pays, or one fails, Spark's own plan runs.
 */
final class PlanStage(app: Application) extends Rule[SparkPlan] {

  override def apply(plan: SparkPlan): SparkPlan =
    // A session that was attached while it ran may have this rule twice.
    if (!plan.exists(_.isInstanceOf[ExchangeQueryStageExec]) || plan.exists(_.isInstanceOf[Explained])) plan
    else app.settings().filter(_.enabled).fold(plan) { settings =>
      Jobs.around(app.sc)(jobs => app.orAsStock(planned(plan, settings, jobs))(reason => app.orAsStock(Inputs.leftAlone(plan, app, settings, reason))(_ => plan)))
    }

  private def planned(plan: SparkPlan, settings: Settings, jobs: Jobs): SparkPlan = {
    if (Ledger.isStreaming(app.sc.getLocalProperties)) return Inputs.leftAlone(plan, app, settings, Ledger.Streaming)
    val query = new Query(app.sc, plan)
    val inputs = new Inputs(plan, app, settings)
    val run = new Run(app, settings, jobs, inputs.shuffles, query.cleanUpWithQuery)
    val stage = Stage(run, query, query.freedom)
    if (query.caller.isLastStage && query.caller.seesPartitions) inputs.shuffles.foreach(_.entry.outlivesQuery = true)

    val moved = obstacle(inputs, stage) match {
      case Some(reason) => Inputs.leftAlone(plan, app, settings, reason)
      case None =>
        val changed = PlanStage.moves(inputs.planned(run), stage)
        if (Stage.reads(changed).exists(_.input.isChanged)) changed else inputs.unchanged(changed)
    }
    guardedForLaterReaders(CopyBroadcasts(moved, stage), stage)
  }

  private def obstacle(inputs: Inputs, stage: Stage): Option[String] =
    Written.obstacle(app.sc).orElse(inputs.foreignExchange.map(name => s"aggplan plans only Spark's own exchanges. This one is $name.")).orElse {
      if (stage.freedom == Freedom.None) Some("A later step can tell its partitions apart, and any move here might change them.")
      else if (stage.query.stopsEarly && inputs.tasks > 1 && !stage.run.settings.ignoresSize) Some("A limit reads only the first partitions.")
      else None
    }

  private def guardedForLaterReaders(plan: SparkPlan, stage: Stage): SparkPlan = {
    val own = Stage.reads(plan)
    def differsFromStock = own.exists(_.input.outcome.moves.exists(_.name == "place")) ||
      Lineage.nodes(plan).exists(node => node.isInstanceOf[PlannedRead] && !own.exists(_ eq node))
    val isCollected = stage.query.caller.isLastStage && stage.query.caller.collects &&
      !plan.isInstanceOf[DataWritingCommandExec] && !plan.isInstanceOf[BroadcastQueryStageExec]
    stage.query.execution
      .filter(query => isCollected && query.executedPlan.output.map(_.exprId) == plan.output.map(_.exprId) && differsFromStock)
      .fold(plan)(Collected(plan)(_))
  }
}

object PlanStage {
  /** In this order. A side that has been written as a shuffle can make a further filter. */
  private val Moves: Seq[StageMove] =
    Seq(FilterByKeys, WriteJoinSide, FilterByKeys, CombineInRacks, CombineBeforeJoin, JoinInPlace, ReadWhereItLies)

  def moves(plan: SparkPlan, stage: Stage): SparkPlan = Moves.foldLeft(plan)((changed, move) => move(changed, stage))
}
