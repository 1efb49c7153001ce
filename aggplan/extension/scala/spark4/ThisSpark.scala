package org.apache.spark.sql.aggplan

import org.apache.spark.sql.{SparkSession, SparkSessionExtensions}
import org.apache.spark.sql.execution.adaptive.AdaptiveExecutionContext
import org.apache.spark.util.Utils

/** What differs between Spark 3 and Spark 4. */
object ThisSpark {
  private val Providers = "spark.sql.extendedExplainProviders"

  def extensions(session: SparkSession): SparkSessionExtensions = Fields.get[SparkSessionExtensions](session, "extensions")

  /**
   * In spark-defaults.conf, this setting would fail every query of a program whose own `--jars` replaces aggplan's jar.
   * So it is set here, as each session makes its rules.
   */
  val addToExplain: SparkSessionExtensions => Unit = _.injectCheckRule { session =>
    val providers = session.conf.getOption(Providers).toSeq.flatMap(Utils.stringToSeq)
    session.conf.set(Providers, (providers :+ classOf[_root_.aggplan.Explain].getName).distinct.mkString(","))
    _ => ()
  }

  /** Spark 4 can remove the files of a query's shuffles when the query ends. */
  val cleanUpWith: (AdaptiveExecutionContext, Int) => Unit = (query, shuffleId) => query.shuffleIds.put(shuffleId, true)
}
