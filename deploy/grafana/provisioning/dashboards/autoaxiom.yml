apiVersion: 1

providers:
  - name: autoaxiom
    folder: AutoAxiom
    type: file
    options:
      path: /etc/grafana/dashboards
