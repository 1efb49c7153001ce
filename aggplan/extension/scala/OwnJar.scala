package org.apache.spark.sql.aggplan

import java.io.File
import java.nio.file.Files
import java.util.jar.JarFile

import scala.collection.concurrent.TrieMap

import org.apache.spark.{JobArtifactSet, SparkContext, TaskContext}
import org.apache.spark.sql.execution.SQLExecution
import org.apache.spark.util.Utils

/**
 * Gets the extension's jar to executors that started without it, as when `planned()` loads it into a running driver.
 *
 * `addJar` is not enough. In Spark 4, a query's tasks get only the jars of their own session, and the end of a session
 * takes its jars off the driver's file server.
 */
final class OwnJar(sc: SparkContext) {
  import OwnJar._

  private val url: Option[String] = if (!file.isFile || isOnExecutors) None
  else {
    val folder = Utils.createTempDir(namePrefix = "aggplan")
    Files.copy(file.toPath, new File(folder, SentName).toPath)
    Some(s"${sc.env.rpcEnv.fileServer.addDirectory("/aggplan", folder)}/$SentName")
  }

  sendTo("default")

  def sendToThisThreadsSession(): Unit =
    JobArtifactSet.getCurrentJobArtifactState.foreach(session => sendTo(session.uuid))

  private def sendTo(session: String): Unit =
    url.foreach(sc.addedJars.getOrElseUpdate(session, TrieMap[String, Long]()).putIfAbsent(_, sc.startTime))

  private def isOnExecutors: Boolean = {
    val listed = Seq("spark.jars", "spark.yarn.dist.jars").flatMap(sc.conf.getOption).flatMap(Utils.stringToSeq)
    file.getParent == jarOf(classOf[SparkContext]).getParent || listed.exists(_.split("/").last == file.getName)
  }
}

object OwnJar {
  private val SentName = "aggplan-sent.jar"
  private val file = jarOf(getClass)

  private lazy val loadAll: Unit = Utils.tryWithResource(new JarFile(file)) { jar =>
    val entries = jar.entries
    while (entries.hasMoreElements) {
      val name = entries.nextElement.getName
      // A class for a part of Spark that is not installed, such as Kubernetes, is never used.
      try if (name.endsWith(".class")) getClass.getClassLoader.loadClass(name.stripSuffix(".class").replace('/', '.'))
      catch { case _: LinkageError => }
    }
  }

  /**
   * On an executor, a session's class loader asks the default one first, which may get the jar later.
   * Classes of the two copies cannot work together, so a session loads all of its own at once.
   */
  def keepToOneCopy(task: TaskContext): Unit =
    if (file.getName == SentName && task.getLocalProperty(SQLExecution.EXECUTION_ID_KEY) != null) loadAll

  private def jarOf(loaded: Class[_]): File = new File(loaded.getProtectionDomain.getCodeSource.getLocation.toURI)
}
