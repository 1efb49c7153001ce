package org.apache.spark.sql.aggplan

import org.apache.spark.sql.execution
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.aggregate._
import org.apache.spark.sql.catalyst.optimizer.NormalizeNaNAndZero
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.types._

/** What the moves need to know of expressions and types. */
object Expressions extends PredicateHelper {
  def conjuncts(condition: Expression): Seq[Expression] = splitConjunctivePredicates(condition)

  def isIntegral(dataType: DataType): Boolean = Seq(ByteType, ShortType, IntegerType, LongType).contains(dataType)

  /** Whether equal values have equal bytes. That is not so for 0.0 and -0.0, or for strings with a collation. */
  def hasExactEquality(dataType: DataType): Boolean =
    isIntegral(dataType) || dataType.isInstanceOf[DecimalType] ||
      Seq(BooleanType, StringType, BinaryType, DateType, TimestampType, TimestampNTZType).contains(dataType)

  /** Spark's hash takes all NaNs as one value, and both zeros, as its joins do. */
  def hashesAsItCompares(dataType: DataType): Boolean =
    hasExactEquality(dataType) || dataType == DoubleType || dataType == FloatType

  /** Whether a program could count how often the operator's expressions run. */
  def callsUser(plan: SparkPlan): Boolean = plan.expressions.exists(_.exists {
    case _: UserDefinedExpression | _: NonSQLExpression | _: RaiseError | _: CallMethodViaReflection => true
    case other => !other.deterministic
  })

  /** Whether a row can be kept from the operator with no trace: none of its expressions has an effect or raises an error. */
  def isHarmless(plan: SparkPlan): Boolean = plan.expressions.forall(!_.exists(!cannotFail(_)))

  private def cannotFail(expression: Expression): Boolean = expression match {
    case _: Attribute | _: Literal | _: Alias | _: SortOrder | _: execution.ScalarSubquery => true
    case _: BinaryComparison | _: And | _: Or | _: Not | _: IsNull | _: IsNotNull | _: In | _: InSet | _: StringPredicate =>
      true
    case _: Coalesce | _: If | _: CaseWhen | _: Substring | _: Concat | _: Upper | _: Lower | _: GetDateField | _: GetStructField =>
      true
    case _: AggregateExpression | _: Count | _: Min | _: Max | _: UnscaledValue => true
    case _: KnownFloatingPointNormalized | _: NormalizeNaNAndZero => true
    case like: Like => like.right.foldable
    // Spark averages a narrow decimal as a whole number, and casts the result back.
    case Cast(Divide(average: Attribute, _, _), _, _, _) if average.name.startsWith("avg(UnscaledValue(") => true
    case cast: Cast => Cast.canUpCast(cast.child.dataType, cast.dataType) || !SQLConf.get.ansiEnabled
    case Divide(_, Literal(divisor, _), _) if divisor != null && divisor.toString.exists("123456789".contains(_)) =>
      hasRoom(expression)
    case _: Add | _: Subtract | _: Multiply | _: MakeDecimal => hasRoom(expression)
    case sum: Sum => hasRoom(sum) || (sum.child.dataType != LongType && isIntegral(sum.child.dataType))
    case average: Average => hasRoom(average)
    case _ => false
  }

  /** Whether the result cannot overflow with an error. Spark widens a decimal until it has 38 digits. */
  private def hasRoom(expression: Expression): Boolean = !SQLConf.get.ansiEnabled || (expression.dataType match {
    case DoubleType | FloatType => true
    case decimal: DecimalType => decimal.precision < DecimalType.MAX_PRECISION
    case _ => false
  })
}
