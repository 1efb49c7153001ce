#!/bin/bash
# Spark starts a pod with the word "driver" or "executor", and the rest in variables.
set -eu
role=$1
shift
if [ "$role" = driver ]; then
    exec "$SPARK_HOME/bin/spark-submit" --deploy-mode client \
        --conf "spark.driver.bindAddress=$SPARK_DRIVER_BIND_ADDRESS" "$@"
fi
options=()
for name in "${!SPARK_JAVA_OPT_@}"; do
    options[${name##*_}]=${!name}
done
exec "$JAVA_HOME/bin/java" "${options[@]}" "-Xmx$SPARK_EXECUTOR_MEMORY" \
    -cp "$SPARK_CONF_DIR:$SPARK_HOME/jars/*" \
    org.apache.spark.scheduler.cluster.k8s.KubernetesExecutorBackend \
    --app-id "$SPARK_APPLICATION_ID" --executor-id "$SPARK_EXECUTOR_ID" \
    --podName "$SPARK_EXECUTOR_POD_NAME" --hostname "$SPARK_EXECUTOR_POD_IP" \
    --driver-url "$SPARK_DRIVER_URL" --cores "$SPARK_EXECUTOR_CORES" \
    --resourceProfileId "$SPARK_RESOURCE_PROFILE_ID"
