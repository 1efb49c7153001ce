package org.apache.spark.sql.aggplan

import com.fasterxml.jackson.databind.{JsonNode, ObjectMapper}
import com.fasterxml.jackson.module.scala.DefaultScalaModule

object Json {
  private lazy val mapper = new ObjectMapper().registerModule(DefaultScalaModule)

  def parse(text: String): JsonNode = mapper.readTree(text)

  def write(value: Any): String = mapper.writeValueAsString(value)

  def items(list: JsonNode): Seq[JsonNode] = Vector.tabulate(list.size)(list.get)

  def texts(list: JsonNode): Seq[String] = items(list).map(_.asText)

  def fields(node: JsonNode): Seq[(String, JsonNode)] = {
    val names = node.fieldNames
    Vector.fill(node.size)(names.next()).map(name => name -> node.get(name))
  }
}
