package faults

import java.io.File
import java.util.Objects

import scala.util.Random

import org.apache.spark.TaskContext
import org.apache.spark.api.plugin.{DriverPlugin, ExecutorPlugin, SparkPlugin}

/** Makes tasks fail and executors die, as a job's local properties ask. It reaches added stages too. */
class Faults extends SparkPlugin {
  override def driverPlugin(): DriverPlugin = null

  override def executorPlugin(): ExecutorPlugin = new ExecutorPlugin {
    override def onTaskStart(): Unit = {
      val task = TaskContext.get()
      def property(name: String): Option[String] = Option(task.getLocalProperty(name))

      for (seed <- property("faults.seed") if task.attemptNumber() < 2) {
        val dice = new Random(Objects.hash(seed, Long.box(task.taskAttemptId() * 7919)).toLong)
        if (Seq.fill(2)(dice.nextDouble()).last < 0.05)
          task.addTaskCompletionListener[Unit](_ => throw new Exception("a flaky task"))
      }

      // The first task to create the file is the one whose executor dies.
      val description = property("spark.job.description").getOrElse("")
      for (file <- property("faults.once") if property("faults.job").exists(description.matches)) {
        def die(): Unit = if (new File(file).createNewFile()) Runtime.getRuntime.halt(1)
        if (property("faults.when").contains("before")) die() else task.addTaskCompletionListener[Unit](_ => die())
      }
    }
  }
}
