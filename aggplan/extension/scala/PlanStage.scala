package org.apache.spark.sql.aggplan

import org.apache.spark.rdd.DeterministicLevel
import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.adaptive.{BroadcastQueryStageExec, ExchangeQueryStageExec, ShuffleQueryStageExec}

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
    else {
      lazy val query = new Query(app.sc, plan)
      val moved = app.settings().filter(_.enabled).fold(plan) { settings =>
        def asStock(reason: String): SparkPlan = app.orAsStock(Inputs.leftAlone(plan, app, settings, reason))(_ => plan)
        app.jar.sendToThisThreadsSession()
        Jobs.around(app.sc)(jobs => app.orAsStock(planned(plan, query, settings, jobs))(asStock))
      }
      guarded(moved, changedInputs(plan), query)
    }

  private def planned(plan: SparkPlan, query: Query, settings: Settings, jobs: Jobs): SparkPlan = {
    if (Ledger.isStreaming(app.sc.getLocalProperties)) return Inputs.leftAlone(plan, app, settings, Ledger.Streaming)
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
    CopyBroadcasts(moved, stage)
  }

  private def obstacle(inputs: Inputs, stage: Stage): Option[String] = {
    val reason =
      if (inputs.foreignExchange.isDefined)
        s"aggplan plans only Spark's own exchanges. This one is ${inputs.foreignExchange.mkString}."
      else if (stage.freedom == Freedom.None)
        "A later step can tell its partitions apart, and any move here might change them."
      else if (inputs.shuffles.exists(_.dependency.rdd.outputDeterministicLevel == DeterministicLevel.INDETERMINATE))
        "Its maps may get other rows if they run again, so it is read in one job, as in stock."
      else if (stage.query.stopsEarly && inputs.tasks > 1 && !stage.run.settings.ignoresSize)
        "A limit reads only the first partitions."
      else ""
    Written.obstacle(app.sc).orElse(Some(reason).filter(_.nonEmpty))
  }

  private def changedInputs(plan: SparkPlan): Seq[Int] = {
    val exchanges = plan.collect {
      case stage: ShuffleQueryStageExec => stage.shuffle
      case stage: BroadcastQueryStageExec => stage.broadcast
    }
    exchanges.filter(_.exists(node => node.isInstanceOf[PlannedRead] || node.isInstanceOf[AfterMoves])).map(_.id)
  }

  /** Keeps a plan that is not stock's from readers that it was not made for. */
  private def guarded(plan: SparkPlan, changedInputs: Seq[Int], query: => Query): SparkPlan = {
    val hasOtherPartitions = Stage.reads(plan).exists(_.input.outcome.moves.exists(_.name == "place"))
    if (changedInputs.isEmpty && !hasOtherPartitions) plan
    else if (!query.caller.isLastStage) if (changedInputs.isEmpty) plan else AfterMoves(changedInputs, plan)
    else if (!query.caller.collects || query.writes) plan
    else query.execution.filter(_.executedPlan.output.map(_.exprId) == plan.output.map(_.exprId)).fold(plan)(Collected(
      plan)(_))
  }
}

object PlanStage {

  /** In this order. A side that has been written as a shuffle can make a further filter. */
  private val Moves: Seq[StageMove] =
    Seq(FilterByKeys, WriteJoinSide, FilterByKeys, CombineInRacks, CombineBeforeJoin, JoinInPlace, ReadWhereItLies)

  def moves(plan: SparkPlan, stage: Stage): SparkPlan = Moves.foldLeft(plan)((changed, move) => move(changed, stage))
}
