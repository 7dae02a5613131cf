apiVersion: apps/v1
kind: Deployment
metadata:
  name: autoaxiom-api
spec:
  replicas: 2
  # A controller and the workers must be of one version, and an old controller must not meet a new schema.
  strategy: { type: Recreate }
  selector:
    matchLabels: { app.kubernetes.io/name: autoaxiom-api }
  template:
    metadata:
      labels: { app.kubernetes.io/name: autoaxiom-api, app.kubernetes.io/part-of: autoaxiom }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: { runAsNonRoot: true, seccompProfile: { type: RuntimeDefault } }
      containers:
        - name: api
          image: autoaxiom:0.1.0
          command: [autoaxiom, serve, --host=0.0.0.0, --port=8000]
          envFrom: [{ secretRef: { name: autoaxiom } }]
          env:
            - { name: RAY_ADDRESS, value: "autoaxiom-head-svc:6379" }
            # Named, so that a Secret without it stops the pod. It would otherwise use a database of its own.
            - name: AUTOAXIOM_DATABASE_URL
              valueFrom: { secretKeyRef: { name: autoaxiom, key: AUTOAXIOM_DATABASE_URL } }
          ports: [{ name: http, containerPort: 8000 }]
          startupProbe: { httpGet: { path: /healthz, port: http }, failureThreshold: 30 }
          livenessProbe: { httpGet: { path: /healthz, port: http }, timeoutSeconds: 5 }
          readinessProbe: { httpGet: { path: /readyz, port: http }, timeoutSeconds: 10 }
          resources: { requests: { cpu: 500m, memory: 1Gi }, limits: { memory: 2Gi } }
          securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: [ALL] } }
          # A controller is a Ray node too, with an object store.
          volumeMounts: [{ name: shared-memory, mountPath: /dev/shm }]
      volumes: [{ name: shared-memory, emptyDir: { medium: Memory, sizeLimit: 256Mi } }]
---
apiVersion: v1
kind: Service
metadata:
  name: autoaxiom-api
spec:
  selector: { app.kubernetes.io/name: autoaxiom-api }
  ports: [{ name: http, port: 8000, targetPort: http }]
