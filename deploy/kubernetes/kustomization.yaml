# Needs the KubeRay operator, a Postgres, and the Secret `autoaxiom`. See docs/operations.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [ray-cluster.yaml, api.yaml, network-policy.yaml]
