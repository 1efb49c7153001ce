package org.apache.spark.sql.aggplan

import java.lang.reflect.InvocationTargetException

import scala.concurrent.{ExecutionContext, Future}
import scala.concurrent.duration._
import scala.util.{Failure, Try}

import com.fasterxml.jackson.databind.JsonNode

import org.apache.spark.SparkContext
import org.apache.spark.scheduler.{SparkListener, SparkListenerBlockManagerAdded}
import org.apache.spark.util.ThreadUtils

/**
 * What Kubernetes says of a pod.
 *
 * @param problem why it has no zone. It names no pod, so that one warning serves for all.
 * @param hasVariables whether its template sets `AGGPLAN_*`, which only a task can read
 */
final case class Pod(labels: Labels = Labels(), problem: Option[String] = None, hasVariables: Boolean = false)

/** Looks up the node and zone of each executor's pod as it arrives, through the driver's own client. */
final class Kubernetes private (sc: SparkContext) extends SparkListener {
  import Kubernetes._

  private val lookups = new Recent[String, Lookup](MostPods)
  private val executorsByHost = new Recent[String, String](MostPods)
  private val threads = ExecutionContext.fromExecutor(ThreadUtils.newDaemonCachedThreadPool("aggplan-kubernetes", 8))
  private val namespace = sc.conf.get("spark.kubernetes.namespace", "default")

  override def onBlockManagerAdded(added: SparkListenerBlockManagerAdded): Unit =
    learn(Executor(added.blockManagerId.host, added.blockManagerId.executorId))

  /** Starts a lookup, unless one has found the zone or is recent. A new pod may have an old one's address. */
  def learn(executor: Executor): Unit = synchronized {
    executorsByHost.put(executor.host, executor.id)
    if (lookups.get(executor.id).forall(_.isStale))
      lookups.put(executor.id, new Lookup(Future(find(executor.id))(threads)))
  }

  /** The pod that last had this address. */
  def podAt(host: String): Pod = executorsByHost.get(host).flatMap(lookups.get).fold(Pod())(_.pod)

  private def find(executorId: String): Pod = Try(podOf(executorId)).map {
    case None => Pod(problem = Some("the API lists no pod with the executor's id"))
    case Some(pod) =>
      val node = pod.at("/spec/nodeName").asText
      val zone = Try(zoneOf(pod).orElse(get(s"/api/v1/nodes/$node").flatMap(zoneOf)))
      val problem = zone match {
        case Failure(error) => Some(s"the pods have no label ${ZoneLabels.head}, and ${refusal("get nodes", error)}")
        case found => if (found.get.isDefined) None else Some(s"the nodes have no label ${ZoneLabels.head}")
      }
      val variables = Json.items(pod.at("/spec/containers")).flatMap(container => Json.items(container.path("env")))
      Pod(
        Labels(zone.getOrElse(None).mkString, "", node),
        problem,
        variables.exists(_.path("name").asText.startsWith("AGGPLAN_")))
  }.fold(error => Pod(problem = Some(refusal("list pods", error))), identity)

  /** A driver outside the cluster has none. */
  private def podOf(executorId: String): Option[JsonNode] = {
    val pods = s"/api/v1/namespaces/$namespace/pods"
    if (executorId == SparkContext.DRIVER_IDENTIFIER)
      sc.conf.getOption("spark.kubernetes.driver.pod.name").flatMap(name => get(s"$pods/$name"))
    else {
      val selector = s"spark-app-selector%3D${sc.applicationId},spark-exec-id%3D$executorId"
      // Version 0 lets the API answer from its cache, and not read every pod of the namespace from storage.
      get(s"$pods?resourceVersion=0&labelSelector=$selector").flatMap(list => Json.items(list.path("items")).headOption)
    }
  }

  /** By reflection, since Spark may have been built without Kubernetes. None if there is no such object. */
  private def get(path: String): Option[JsonNode] = {
    val backend = sc.schedulerBackend
    // Scala gives the field a long prefix in some releases.
    val field = backend.getClass.getDeclaredFields.map(_.getName).filter(_.endsWith("kubernetesClient")).head
    val client = Fields.get[AnyRef](backend, field)
    try Option(client.getClass.getMethod("raw", classOf[String]).invoke(client, path)).map(text =>
        Json.parse(text.toString))
    catch { case wrapped: InvocationTargetException => throw wrapped.getCause }
  }
}

object Kubernetes {
  private val MostPods = 50000
  private val ZoneLabels = Seq("topology.kubernetes.io/zone", "failure-domain.beta.kubernetes.io/zone")

  def runs(sc: SparkContext): Boolean = sc.master.startsWith("k8s")

  def of(sc: SparkContext): Option[Kubernetes] = if (!runs(sc)) None
  else {
    val kubernetes = new Kubernetes(sc)
    sc.addSparkListener(kubernetes)
    Some(kubernetes)
  }

  private def zoneOf(resource: JsonNode): Option[String] =
    ZoneLabels.map(resource.at("/metadata/labels").path(_).asText).find(_.nonEmpty)

  private def refusal(request: String, error: Throwable): String =
    if (Try(error.getClass.getMethod("getCode").invoke(error).toString).toOption.contains("403")) {
      s"the driver's service account lacks the permission to $request"
    } else s"a request to $request failed with ${error.getClass.getSimpleName}"

  /** No query waits long for a slow API, and a permission that is granted later takes effect within a minute. */
  private final class Lookup(answer: Future[Pod]) {
    private val patience = 10.seconds.fromNow
    private val retry = 1.minute.fromNow

    def pod: Pod = Try(ThreadUtils.awaitResult(answer, patience.timeLeft.max(Duration.Zero)))
      .getOrElse(Pod(problem = Some("the API gave no answer in 10 seconds")))

    def isStale: Boolean = retry.isOverdue() && answer.isCompleted && pod.problem.isDefined
  }
}
