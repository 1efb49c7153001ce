package org.apache.spark.sql.aggplan

import scala.collection.immutable.BitSet

import org.apache.spark.broadcast.Broadcast
import org.apache.spark.sql.catalyst.expressions.{AttributeSet, Expression}
import org.apache.spark.sql.execution.adaptive.ExchangeQueryStageExec
import org.apache.spark.util.sketch.BloomFilter

/** A table whose `sourceKeys` may filter the `keys` of another. */
final case class KeySource(keys: Seq[Expression], table: Table, sourceKeys: Seq[Expression]) {
  val hash: KeyHash = KeyHash.of(sourceKeys, table.plan.output)

  def id: Any = table match {
    case shuffled: ShuffleTable => (keys, shuffled.shuffle.id, hash)
    case broadcast: BroadcastTable => (keys, broadcast.relation, hash)
  }
}

/**
 * A filter that has been sampled, and may not have been built.
 *
 * @param narrowing the filters that its source goes through first
 * @param keyCount how many keys it would hold
 * @param passes the rows of the sample that it lets through
 */
final case class Candidate(source: KeySource, narrowing: Seq[KeyFilter], keyCount: Double, passes: BitSet)

/**
 * Samples and builds the filters for one input of a stage.
 *
 * @param links None where a filter may come only from the other side of the input's own join
 * @param stake the bytes that the input would send over slow links. They bound what its filters may cost.
 */
final class Filters(run: Run, links: Option[KeyLinks], input: ShuffleTable, stake: Double) {
  import Filters._

  private val isForced = run.settings.forces("filter")

  /** The sources that the query offers for a table, smallest first. One that nothing has narrowed would let every row through. */
  def sourcesOf(
      stage: ExchangeQueryStageExec,
      visited: Set[Int],
      skipping: KeyLink => Boolean = _ => false): Seq[KeySource] = {
    val seen = visited + stage.id
    val sources = for {
      link <- links.toSeq.flatMap(_.of(stage))
      if !seen(link.source.id) && !skipping(link) && isPromising(link.source, seen)
      table <- Table.of(link.source, WorthWaitingFor * input.shuffle.bytes, run) if table.isRepeatable
    } yield KeySource(link.keys, table, link.sourceKeys)
    sources.sortBy(_.table.rows)
  }

  /** For each source, the hashes of about a thousand of the table's rows, all from the same partitions. */
  def sample(table: ShuffleTable, sources: Seq[KeySource]): Seq[Array[Int]] = {
    val hashes = sources.map(source => KeyHash.of(source.keys, table.plan.output))
    table.remember(("sample", hashes)) {
      val range = table.shuffle.keys.sample
      val stride = math.max((table.rows * table.shuffle.keys.share(range) / SampleRows).toInt, 1)
      val rows = table.scan(Some(range), "sample keys")(KeyTasks.sampling(hashes, stride)).flatten
      hashes.indices.map(n => rows.map(_(n)).toArray)
    }
  }

  /** None if the source is too large to be worth reading, or has more keys than a filter may hold. */
  def probe(target: ShuffleTable, source: KeySource, sample: Array[Int], visited: Set[Int]): Option[Candidate] = {
    val aligned = Some(source.table).collect {
      case table: ShuffleTable if target.isAlignedWith(table, source.keys.zip(source.sourceKeys)) => table
    }
    if (!isForced && !source.table.isSmall && source.table.bytes.values.sum > input.shuffle.bytes * (if (aligned.isDefined)
                                                                                                       8
                                                                                                     else 1))
      return None
    val narrowing = narrowingOf(source, visited ++ target.stage.map(_.id))
    def candidate(keyCount: Double, has: Int => Boolean) =
      Candidate(source, narrowing, keyCount, BitSet(sample.indices.filter(n => has(sample(n))): _*))
    if (source.table.isSmall) keysOf(source, narrowing).map(keys =>
      candidate(keys.count.toDouble, key => keys.filter.value.mightContainLong(key.toLong)))
    else {
      // Where both are partitioned by these keys, the sampled partitions hold every match.
      val range = aligned.map(_ => target.shuffle.keys.sample)
      val share =
        aligned.zip(range).map { case (table, own) => table.shuffle.keys.share(own) }.find(_ > 0).getOrElse(1.0)
      val found = source.table.remember(("probe", source.hash, narrowing, sample.toSeq)) {
        source.table.scan(range, "sample a filter")(KeyTasks.collecting(
          source.hash,
          narrowing,
          Some(sample.distinct),
          run.settings.maxFilterKeys))
      }
      Some(candidate(found.map(_._1.toDouble).sum / share, found.flatMap(_._2).toSet)).filter(
        _.keyCount <= run.settings.maxFilterKeys)
    }
  }

  /** The filter, on its way to the executors. None if it turns out to have too many keys. */
  def build(target: Table, source: KeySource, narrowing: Seq[KeyFilter]): Option[KeyFilter] =
    keysOf(source, narrowing).map { keys =>
      if (!target.isInstanceOf[BroadcastTable]) {
        source.table.remember(("copy", keys.filter))(
          new Broadcasts(run).copy(Seq(Pieces.of(keys.filter) -> input.shuffle.entry)))
      }
      KeyFilter(KeyHash.of(source.keys, target.plan.output), keys.filter)
    }

  private def keysOf(source: KeySource, narrowing: Seq[KeyFilter]): Option[Keys] =
    source.table.remember(("keys", source.hash, narrowing)) {
      val limit = run.settings.maxFilterKeys
      val parts = source.table.scan(None, "build a filter")(KeyTasks.collecting(source.hash, narrowing, None, limit))
      val count = parts.map(_._1.toLong).sum
      // These bytes travel as task results, which no reader of ours sees.
      val toDriver =
        Amounts.scaled(Amounts.shares(source.table.bytes), parts.map(_._2.length).sum * JoinPlanner.KeyBytes)
      input.shuffle.entry.meter.add(run.cluster.traffic(Seq(Transfer(toDriver, Map(run.cluster.driver -> 1.0)))))
      if (count > limit) None
      else {
        val filter = BloomFilter.create(math.max(count, 100L), JoinPlanner.FalsePositives)
        for ((_, keys) <- parts; key <- keys) filter.putLong(key.toLong)
        Some(Keys(count, run.sc.broadcast(filter)))
      }
    }

  /**
   * The filters that a source should go through before its keys are taken. They are on its other columns:
   * a table that shares the same key can filter the target by itself.
   */
  private def narrowingOf(source: KeySource, visited: Set[Int]): Seq[KeyFilter] =
    source.table.stage.filter(_ => visited.size < Depth).toSeq.flatMap { stage =>
      val own = AttributeSet(source.sourceKeys)
      val further = sourcesOf(stage, visited, link => AttributeSet(link.keys) == own).take(MostSources)
      val (small, large) = further.partition(_.table.isSmall)
      val sampled = source.table match {
        case table: ShuffleTable if !table.isSmall =>
          val smaller = large.filter(_.table.rows < table.rows)
          val samples = if (smaller.isEmpty) Nil else sample(table, smaller)
          smaller.zip(samples).flatMap { case (next, keys) =>
            probe(table, next, keys, visited).filter(found =>
              isForced || (found.passes.size < keys.length / 2 && found.keyCount * BytesPerKey < stake / 10))
          }
        case _ => Nil
      }
      small.flatMap(next => build(source.table, next, narrowingOf(next, visited + stage.id))) ++
        sampled.flatMap(found => build(source.table, found.source, found.narrowing))
    }

  private def isPromising(stage: ExchangeQueryStageExec, visited: Set[Int]): Boolean =
    isForced || Lineage.isSelective(stage) || (visited.size < Depth &&
      links.exists(_.of(stage).exists(link =>
        !visited(link.source.id) && isPromising(link.source, visited + stage.id))))
}

object Filters {
  val MostSources = 4

  /** The most joins that one filter travels through. */
  private val Depth = 4
  private val SampleRows = 1000

  /** About what a key sends over slow links, to the driver and back. */
  private val BytesPerKey = 5

  /** Spark's estimate of a running stage ignores its filters and compression, so it is far too large. */
  private val WorthWaitingFor = 2

  private final case class Keys(count: Long, filter: Broadcast[BloomFilter])
}
