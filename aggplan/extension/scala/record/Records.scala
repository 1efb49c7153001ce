package org.apache.spark.sql.aggplan

import java.nio.charset.StandardCharsets.UTF_8

import scala.collection.immutable.ListMap
import scala.collection.mutable
import scala.util.control.NonFatal

import com.codahale.metrics.MetricRegistry
import org.apache.hadoop.fs.{FSDataOutputStream, LocalFileSystem, Path}

import org.apache.spark.SparkContext
import org.apache.spark.internal.Logging
import org.apache.spark.metrics.source.Source
import org.apache.spark.scheduler.SparkListenerEvent
import org.apache.spark.util.Utils

/** A line of the record, in Spark's event log. A history server without this class passes over it. */
final case class Recorded(line: String) extends SparkListenerEvent

/** Where finished records go: the file, the log, Spark's event log and metrics, and a short memory for Python. */
final class Records(sc: SparkContext, warn: String => Unit) extends Source with Logging {
  override val sourceName = "aggplan"
  override val metricRegistry = new MetricRegistry

  private val counters =
    Seq("exchanges", "plannedExchanges", "crossRackBytes", "stockCrossRackBytes").map(metricRegistry.counter)
  private val latest = mutable.Queue[(Long, String)]()
  private var number = 0L
  private var files = Seq.empty[(String, FSDataOutputStream)]

  /** Gives the record's number. */
  def add(fields: Iterable[(String, Any)]): Long = synchronized {
    number += 1
    val own = ListMap[String, Any]("format" -> "aggplan.run/1", "application" -> sc.applicationId, "number" -> number)
    val line = Json.write(own ++ fields.filterNot(field => own.contains(field._1)))
    latest.enqueue(number -> line)
    if (latest.size > 500) latest.dequeue()
    write(line)
    sc.listenerBus.post(Recorded(line))
    val record = Json.parse(line)
    val crossed = record.path("cross_rack_bytes")
    val planned = record.path("planned").asBoolean
    val stock = if (crossed.isNumber) record.path("stock_cross_rack_bytes").asLong else 0L
    counters.zip(Seq(1L, if (planned) 1L else 0L, crossed.asLong, stock)).foreach { case (counter, amount) =>
      counter.inc(amount)
    }
    logInfo(s"aggplan ${if (planned) "planned" else "left alone"} an exchange (${record.path("kind").asText}) " +
      s"of ${record.path("call_site").asText}. ${record.path("reason").asText}")
    number
  }

  def after(last: Long): Seq[String] = synchronized(latest.toVector.collect { case (own, line) if own > last => line })

  /** Only the application's own settings name the folders. A server's users must not choose where it writes. */
  def open(): Unit = synchronized {
    val attempt = sc.applicationAttemptId.filter(_ != "1").fold("")("_" + _)
    files = Utils.stringToSeq(sc.conf.get(s"${Settings.Prefix}record", "")).flatMap { folder =>
      guarded(folder) {
        val path = new Path(folder, s"${sc.applicationId}$attempt.jsonl")
        path.getFileSystem(sc.hadoopConfiguration) match {
          // The checksums would hold back the last lines, and leave a second file.
          case local: LocalFileSystem => folder -> local.getRaw.create(path)
          case system => folder -> system.create(path)
        }
      }
    }
  }

  def close(): Unit = synchronized {
    for ((folder, file) <- files) guarded(folder)(file.close())
    files = Nil
  }

  /** A file that fails is given up. */
  private def write(line: String): Unit = files = files.filter { case (folder, file) =>
    guarded(folder) {
      file.write(s"$line\n".getBytes(UTF_8))
      file.hflush()
    }.isDefined
  }

  private def guarded[A](folder: String)(body: => A): Option[A] =
    try Some(body)
    catch {
      case NonFatal(error) =>
        warn(s"aggplan cannot write its record to $folder: ${Wording.firstLine(error)}")
        None
    }
}
