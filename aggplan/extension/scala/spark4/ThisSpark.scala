package org.apache.spark.sql.aggplan

import org.apache.spark.sql.{SparkSession, SparkSessionExtensions}
import org.apache.spark.sql.execution.adaptive.AdaptiveExecutionContext
import org.apache.spark.util.Utils

/** What differs between Spark 3 and Spark 4. */
object ThisSpark {
  private val Providers = "spark.sql.extendedExplainProviders"

  def extensions(session: SparkSession): SparkSessionExtensions =
    Fields.get[SparkSessionExtensions](session, "extensions")

  /**
   * Spark loads the class anew for every query, on the query's thread, and the query fails if it is not found. So it is
   * named only here, and only from the driver's own class path: a server's threads do not see `spark.jars`.
   */
  val addToExplain: SparkSessionExtensions => Unit = _.injectCheckRule { session =>
    val explain = classOf[_root_.aggplan.Explain]
    if (explain.getClassLoader eq ClassLoader.getSystemClassLoader) {
      val providers = session.conf.getOption(Providers).toSeq.flatMap(Utils.stringToSeq)
      session.conf.set(Providers, (providers :+ explain.getName).distinct.mkString(","))
    }
    _ => ()
  }

  /** Spark 4 can remove the files of a query's shuffles when the query ends. */
  val cleanUpWith: (AdaptiveExecutionContext, Int) => Unit = (query, shuffleId) => query.shuffleIds.put(shuffleId, true)
}
