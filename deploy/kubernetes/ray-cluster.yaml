apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: autoaxiom
  annotations:
    # `autoaxiom node` starts Ray without its dashboard, which KubeRay's own command and probes need.
    ray.io/overwrite-container-cmd: "true"
spec:
  headGroupSpec:
    rayStartParams: {}
    template:
      metadata:
        labels: { app.kubernetes.io/part-of: autoaxiom }
      spec:
        automountServiceAccountToken: false
        enableServiceLinks: false
        securityContext: { runAsNonRoot: true, seccompProfile: { type: RuntimeDefault } }
        containers:
          - name: head
            image: autoaxiom:0.1.0
            command: [autoaxiom, node, --host=$(POD_IP), --port=6379, --workers=0]
            env:
              - name: POD_IP
                valueFrom: { fieldRef: { fieldPath: status.podIP } }
              - name: RAY_AUTH_TOKEN
                valueFrom: { secretKeyRef: { name: autoaxiom, key: RAY_AUTH_TOKEN } }
            ports: [{ name: gcs-server, containerPort: 6379 }]
            readinessProbe: { tcpSocket: { port: 6379 } }
            livenessProbe: { tcpSocket: { port: 6379 }, initialDelaySeconds: 120 }
            resources: { requests: { cpu: 250m, memory: 1Gi }, limits: { memory: 2Gi } }
            securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: [ALL] } }
  workerGroupSpecs:
    - groupName: workers
      replicas: 2
      minReplicas: 0
      maxReplicas: 100
      rayStartParams: {}
      template:
        metadata:
          labels: { app.kubernetes.io/part-of: autoaxiom }
        spec:
          automountServiceAccountToken: false
          enableServiceLinks: false
          securityContext: { runAsNonRoot: true, seccompProfile: { type: RuntimeDefault } }
          containers:
            - name: worker
              image: autoaxiom:0.1.0
              command: [autoaxiom, node, "--join=autoaxiom-head-svc:6379", --workers=2]
              env:
                - name: RAY_AUTH_TOKEN
                  valueFrom: { secretKeyRef: { name: autoaxiom, key: RAY_AUTH_TOKEN } }
                # For the init container that KubeRay adds, which copies these to ask the head if it is up.
                - { name: RAY_AUTH_MODE, value: token }
              readinessProbe:
                exec: { command: [sh, -c, "grep -qsx raylet /proc/[0-9]*/comm"] }
              livenessProbe:
                exec: { command: [sh, -c, "grep -qsx raylet /proc/[0-9]*/comm"] }
                initialDelaySeconds: 120
              resources: { requests: { cpu: "2", memory: 2Gi }, limits: { memory: 4Gi } }
              securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: [ALL] } }
