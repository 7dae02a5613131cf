# A KEDA autoscaler that follows a proved law. Its query is what this prints, without the comments:
#
#   autoaxiom export examples/autoscaler.axiom --to promql \
#   --law 'replicas = clamp(0.03 * backlog - 1.5 * ready + 0.13 * seen, 1, 60)' \
#   --query 'backlog=sum(queue_depth)' --query 'seen=web:requests:rate15s' \
#   --query 'ready=kube_deployment_status_replicas_ready{deployment="web"}'
#
# The proof holds as far as the domain describes your service, with one step as long as the autoscaler's period.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: web
spec:
  scaleTargetRef:
    name: web
  pollingInterval: 15
  minReplicaCount: 1
  maxReplicaCount: 60
  # Without a reading the query has no answer. That is then an error, and after three this many replicas run.
  fallback:
    failureThreshold: 3
    replicas: 30
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleDown:
          stabilizationWindowSeconds: 0  # a window would be a second law on top of ours
  triggers:
    - type: prometheus
      # With an average of 1 for each replica, the answer is the number of replicas.
      metricType: AverageValue
      metadata:
        serverAddress: http://prometheus:9090
        threshold: "1"
        ignoreNullValues: "false"
        query: |
          ((clamp(0.03 * clamp(vector(scalar(sum(queue_depth))), 0, 20000) - 1.5 * clamp(vector(scalar(kube_deployment_status_replicas_ready{deployment="web"})), 1, 60) + 0.13 * clamp(vector(scalar(web:requests:rate15s)), 0, 2000), 1, 60) > -Inf < +Inf))
          and on() (vector(scalar(sum(queue_depth))) > -Inf < +Inf)
          and on() (vector(scalar(kube_deployment_status_replicas_ready{deployment="web"})) > -Inf < +Inf)
          and on() (vector(scalar(web:requests:rate15s)) > -Inf < +Inf)
