package org.apache.spark.sql.aggplan

import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.adaptive.BroadcastQueryStageExec
import org.apache.spark.sql.execution.exchange.BroadcastExchangeExec

/** Sends the broadcasts of a stage's joins into each rack once, before the stage's tasks ask for them. */
object CopyBroadcasts extends StageMove {
  override def apply(plan: SparkPlan, stage: Stage): SparkPlan = {
    val run = stage.run
    val fresh = for {
      input <- Stage.nodes(plan).collect {
        case input: BroadcastQueryStageExec if input.broadcast.isInstanceOf[BroadcastExchangeExec] => input
      }
      pieces = Pieces.of(input.executeBroadcast[Any]())
      entry <- run.app.ledger.newBroadcast(pieces, run.settings)
    } yield (input, pieces -> entry)
    // A broadcast at the top of a plan is a subquery's, and only the driver reads it.
    val outcomes =
      if (!run.settings.allows("copy") || plan.children.isEmpty) fresh.map(_ => Outcome.Empty)
      else run.app.orAsStock(new Broadcasts(run).copy(fresh.map(_._2)))(reason =>
        fresh.map(_ => Outcome.unchanged(reason)))
    val labels = for (((input, (_, entry)), outcome) <- fresh.zip(outcomes)) yield {
      entry.explain("broadcast", outcome)
      run.app.ledger.finish(entry)
      input.id -> outcome.label
    }
    val labelOf = labels.toMap
    stage.rewrite(plan) {
      case (input: BroadcastQueryStageExec, _ :: _) if labelOf.contains(input.id) && Written.obstacle(run.sc).isEmpty =>
        Note(labelOf(input.id), input)
    }
  }
}
