package org.apache.spark.sql.aggplan

import org.apache.spark.sql.{SparkSession, SparkSessionExtensions}
import org.apache.spark.sql.execution.adaptive.AdaptiveExecutionContext

/** What differs between Spark 3 and Spark 4. */
object ThisSpark {
  def extensions(session: SparkSession): SparkSessionExtensions = session.extensions

  /** Spark 3's `EXPLAIN` has no place for an extension's text. */
  val addToExplain: SparkSessionExtensions => Unit = _ => ()

  /** Spark 3 removes a shuffle's files only once nothing refers to it. */
  val cleanUpWith: (AdaptiveExecutionContext, Int) => Unit = (_, _) => ()
}
