package org.apache.spark.sql.aggplan

import scala.collection.mutable

/** A map that forgets what was used longest ago, so that a server's memory stays bounded. */
final class Recent[K, V](limit: Int) {
  private val entries = mutable.LinkedHashMap[K, V]()

  def get(key: K): Option[V] = synchronized {
    val found = entries.remove(key)
    found.foreach(entries(key) = _)
    found
  }

  def put(key: K, value: V): Unit = synchronized {
    entries(key) = value
    if (entries.size > limit) entries -= entries.head._1
  }

  def remove(key: K): Option[V] = synchronized(entries.remove(key))

  def values: Seq[V] = synchronized(entries.values.toVector)

  /** No lock is held while the value is made, so no thread waits for another's work. The first value wins. */
  def getOrElseUpdate(key: K, make: => V): V = get(key).getOrElse {
    val made = make
    synchronized(get(key).getOrElse { put(key, made); made })
  }
}
