package org.apache.spark.sql.aggplan

import java.lang.reflect.{InvocationHandler, InvocationTargetException, Proxy}
import java.util.{Properties, UUID}
import java.util.concurrent.BlockingQueue

import org.apache.spark.{SparkContext, SparkException}
import org.apache.spark.util.EventLoop

/**
 * Notices a cancel that arrives between two jobs of one action. Spark cancels only the jobs that are active, so it
 * would be lost. While a vigil lasts, each job that its thread submits after such a cancel is cancelled too.
 */
final class Vigil(sc: SparkContext, vigils: Vigils) {
  private val token = UUID.randomUUID.toString
  private val group = sc.getLocalProperty(SparkContext.SPARK_JOB_GROUP_ID)
  private val tags = sc.getJobTags()
  private var isStarted = false
  @volatile private var reason: Option[String] = None
  @volatile private var latestJob = 0
  @volatile private var handedOverAt: Option[Long] = None

  def start(): Unit = if (!isStarted) {
    isStarted = true
    reason = vigils.find(sc.getLocalProperty(Vigil.Token)).flatMap(_.reason)
    vigils.watching.put(token, this)
    sc.setLocalProperty(Vigil.Token, token)
  }

  def check(): Unit = reason.foreach(why => throw new SparkException(s"Job $latestJob cancelled $why"))

  def close(): Unit = vigils.watching.remove(token)

  /** Keeps watch until this thread's next job is submitted. */
  def handOver(): Unit = handedOverAt = Some(System.nanoTime)

  /** An action that fails on the driver submits no further job, and its vigil must not meet the next action's. */
  private[aggplan] def hasExpired: Boolean = handedOverAt.exists(System.nanoTime - _ > 10e9)

  private[aggplan] def onCancel(kind: String, name: Any): Unit = kind match {
    case "JobGroupCancelled" if name == group => reason = Some(s"part of cancelled job group $name")
    case "JobTagCancelled" if tags.exists(_ == name) => reason = Some(s"part of cancelled job tag $name")
    case "AllJobsCancelled" => reason = Some("as part of cancellation of all jobs")
    case _ =>
  }

  private[aggplan] def onJob(jobId: Int): Unit = {
    latestJob = jobId
    if (handedOverAt.isDefined) close()
    reason.foreach(sc.cancelJob(jobId, _))
  }
}

object Vigil {
  val Token = "aggplan.vigil"
}

/** Spark tells no listener of a cancel. So this looks at what is put into the scheduler's queue, and changes none of it. */
final class Vigils(sc: SparkContext) {
  val watching = new Recent[String, Vigil](4096)

  def find(token: String): Option[Vigil] = Option(token).flatMap(watching.get).filterNot(_.hasExpired)

  def open(): Vigil = {
    tapped
    new Vigil(sc, this)
  }

  private lazy val tapped: Unit = {
    val loop = sc.dagScheduler.eventProcessLoop: AnyRef
    val field = Fields.declared(classOf[EventLoop[_]], _.endsWith("eventQueue"))
    val queue = field.get(loop)
    val tap: InvocationHandler = (_, method, arguments) => {
      def forward(): AnyRef =
        try method.invoke(queue, Option(arguments).getOrElse(Array.empty[AnyRef]): _*)
        catch { case error: InvocationTargetException => throw error.getCause }
      Option(arguments).flatMap(_.headOption) match {
        // The lock makes the vigils see these events in the scheduler's order.
        case Some(event: Product) if Vigils.Watched(event.productPrefix) =>
          synchronized {
            val result = forward()
            observe(event)
            result
          }
        case _ => forward()
      }
    }
    field.set(loop, Proxy.newProxyInstance(getClass.getClassLoader, Array[Class[_]](classOf[BlockingQueue[_]]), tap))
  }

  private def observe(event: Product): Unit = {
    val fields = event.productIterator.toSeq
    fields.collectFirst { case properties: Properties => properties } match {
      case Some(properties) => find(properties.getProperty(Vigil.Token)).foreach(_.onJob(fields.head.asInstanceOf[Int]))
      case None => watching.values.foreach(_.onCancel(event.productPrefix, fields.headOption.orNull))
    }
  }
}

private object Vigils {
  // The scheduler keeps these classes to itself.
  val Watched = Set("JobSubmitted", "MapStageSubmitted", "JobGroupCancelled", "JobTagCancelled", "AllJobsCancelled")
}
