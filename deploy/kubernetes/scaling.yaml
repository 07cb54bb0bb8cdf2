# As many workers as the queue has work for. It needs KEDA, and a Prometheus that scrapes the workers.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: mm-worker, namespace: mm}
spec:
  scaleTargetRef: {name: mm-worker}
  # Not 0: it is the workers who report the queue's depth.
  minReplicaCount: 1
  maxReplicaCount: 10
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleDown:
          stabilizationWindowSeconds: 600
          # Kubernetes does not know which worker is idle. One goes at a time, and has drained before the next does.
          policies:
            - {type: Pods, value: 1, periodSeconds: 360}
  triggers:
    - type: prometheus
      metadata:
        serverAddress: http://prometheus.monitoring.svc:9090
        # Jobs that are taken count too, or busy workers would be stopped as soon as none was waiting.
        # Every worker reports the whole queue, hence max.
        query: >-
          sum(max by (priority) (mm_queue_depth{pool="default"}))
          + sum(max by (priority) (mm_queue_taken{pool="default"}))
        # Jobs for each worker: its concurrency.
        threshold: "2"
        # No figure is an error, which leaves the workers as they are, and not an empty queue.
        ignoreNullValues: "false"
