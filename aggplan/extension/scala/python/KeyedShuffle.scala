package org.apache.spark.sql.aggplan

import java.nio.ByteBuffer
import java.util.concurrent.atomic.AtomicReference

import scala.collection.mutable
import scala.concurrent.{Future, Promise}

import org.apache.spark.{Dependency, OneToOneDependency, ShuffleDependency}
import org.apache.spark.api.java.JavaRDD
import org.apache.spark.api.python.{PythonFunction, PythonRDD}
import org.apache.spark.rdd.{RDD, ShuffledRDD}

/**
 * The shuffle of PySpark's `combineByKey`. Its lineage stays stock's until a job needs it, and is then planned once.
 *
 * @param stock what stock's reducers read: batches of pickled pairs, each under its reducer's number
 * @param merge merges such batches with the user's function
 * @param guess stands in for `merge` in a sample
 */
final class KeyedShuffle private (stock: RDD[Any], merge: PythonFunction, guess: PythonFunction, call: PythonCall) {
  import KeyedShuffle._

  private val sc = call.sc
  private val maps = shuffleOf(stock)
  private val lastInLine = new AtomicReference[Future[Unit]](Future.unit)
  @volatile private var chosen: Option[RDD[Any]] = None

  private def source: RDD[Any] = chosen.getOrElse(stock)

  /** Jobs that need the shuffle at once wait in line. If the first fails or is cancelled, the next plans it. */
  private def plan(readsAll: Boolean): Unit = Jobs.around(sc) { jobs =>
    val done = Promise[Unit]()
    val ahead = lastInLine.getAndSet(done.future)
    try {
      jobs.await(ahead)
      if (chosen.isEmpty)
        chosen = Some(call.resumed(Application.of(sc).settings().fold(stock)(choose(_, jobs, readsAll))))
    } finally done.completeWith(ahead)
  }

  private def choose(settings: Settings, jobs: Jobs, readsAll: Boolean): RDD[Any] = {
    val app = Application.of(sc)
    val entry = app.ledger.entry(maps.shuffleId, settings)
    def unchanged(reason: String): (RDD[Any], Outcome) = stock -> Outcome.unchanged(reason)

    val obstacle =
      if (maps.rdd.partitions.isEmpty) Some("The input has no partitions.")
      else if (Recomputing.mayDiffer(maps.rdd)) Some(MayDiffer)
      else PythonDriver.obstacle(sc)
    val (reducers, outcome) = obstacle.map(unchanged).getOrElse {
      // This job needs all of the maps' input, so any keyed RDD before this one is planned in any case.
      val written = new Written(maps, jobs.write(maps, None), entry)
      if (!readsAll && stock.getNumPartitions > 1) unchanged(ReadsSome)
      else app.orAsStock {
        val merger = new PythonMerger
        val Combined(shuffle, outcome) = new Combine(new Run(app, settings, jobs, Seq(written))).apply(written, merger)
        merger.levels.getOrElse(shuffle.id, stock) -> outcome
      }(unchanged)
    }
    entry.explain("keyed", outcome)
    reducers
  }

  private final class PythonMerger extends Merger {

    /** What reads each added shuffle, by its id. */
    val levels: mutable.Map[Int, RDD[Any]] = mutable.Map()

    override def speed: Double = 10e6

    override def merged(read: RDD[Product2[Any, Any]], isSample: Boolean): ShuffleDependency[_, _, _] = {
      val batches =
        new PythonRDD(read.flatMap(toFrames), if (isSample) guess else merge, false).mapPartitions(fromFrames)
      Placed.giveProfileOf(maps.rdd, batches)
      val shuffled = new ShuffledRDD[Long, Array[Byte], Array[Byte]](batches, maps.partitioner).asInstanceOf[RDD[Any]]
      levels(shuffleOf(shuffled).shuffleId) = shuffled
      shuffleOf(shuffled)
    }
  }
}

object KeyedShuffle {
  private val ReadsSome = "Its first action may read only some partitions, and a level would merge them all."
  private val MayDiffer =
    "Its input may differ if it is computed again, so a loss between two jobs could change the result."

  /** The methods whose jobs may leave partitions out. PySpark's `take`, `first` and `lookup` call the first. */
  private val PartialActions = Seq("PythonRDD$.runJob", "toLocalIterator", "executeTake", "executeTail")

  private val toFrames: Product2[Any, Any] => Seq[Array[Byte]] = pair =>
    Seq(ByteBuffer.allocate(8).putLong(pair._1.asInstanceOf[Long]).array, pair._2.asInstanceOf[Array[Byte]])

  private val fromFrames: Iterator[Array[Byte]] => Iterator[(Long, Array[Byte])] = frames =>
    frames.grouped(2).map(pair => ByteBuffer.wrap(pair.head).getLong -> pair.last)

  /** @param values the values of stock's shuffled RDD, from which PySpark's reducers read */
  def planAtFirstJob(values: JavaRDD[_], merge: PythonFunction, guess: PythonFunction, call: PythonCall): Unit = {
    val stock = values.rdd.dependencies.head.rdd.asInstanceOf[RDD[Any]]
    val field = classOf[RDD[_]].getDeclaredField("dependencies_")
    field.setAccessible(true)
    field.set(values.rdd, List[Dependency[_]](new LateDependency(stock, new KeyedShuffle(stock, merge, guess, call))))
  }

  private def shuffleOf(shuffled: RDD[Any]): ShuffleDependency[Any, Any, Any] =
    shuffled.dependencies.head.asInstanceOf[ShuffleDependency[Any, Any, Any]]

  private final class LateDependency(stock: RDD[Any], shuffle: KeyedShuffle) extends OneToOneDependency[Any](stock) {

    /** Spark walks a job's lineage on the caller's thread before it submits the job. There it is safe to run other jobs. */
    override def rdd: RDD[Any] = {
      if (shuffle.chosen.isEmpty) {
        val callers =
          new Throwable().getStackTrace.toSeq.drop(1).map(call => s"${call.getClassName}.${call.getMethodName}")
        val ofThisJob = callers.takeWhile(!_.startsWith(classOf[Jobs].getName))
        if (callers.head.contains("eagerlyComputePartitions")) {
          shuffle.plan(readsAll = !ofThisJob.exists(caller => PartialActions.exists(caller.contains)))
        }
      }
      shuffle.source
    }

    /** Tasks get Spark's own class. */
    def writeReplace(): AnyRef = new OneToOneDependency(shuffle.source)
  }
}
