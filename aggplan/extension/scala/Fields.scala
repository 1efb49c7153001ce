package org.apache.spark.sql.aggplan

import java.lang.reflect.Field

/** The few fields of Spark's that not even its own packages may reach. */
object Fields {
  def get[A](owner: AnyRef, name: String): A = declared(owner.getClass, _ == name).get(owner).asInstanceOf[A]

  def set(owner: AnyRef, name: String, value: AnyRef): Unit = declared(owner.getClass, _ == name).set(owner, value)

  def declared(owner: Class[_], isNamed: String => Boolean): Field = {
    val field = owner.getDeclaredFields.find(field => isNamed(field.getName))
      .getOrElse(throw new NoSuchFieldException(
        s"This Spark's ${owner.getSimpleName} lacks a field that aggplan needs."))
    field.setAccessible(true)
    field
  }
}
