# Ray's ports are open only among its nodes, which include the controllers.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: autoaxiom-ray
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/part-of: autoaxiom }
  ingress:
    - from:
        - podSelector:
            matchLabels: { app.kubernetes.io/part-of: autoaxiom }
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: autoaxiom-api
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/name: autoaxiom-api }
  ingress:
    - ports: [{ port: http }]
