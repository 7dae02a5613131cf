"""The routes of the REST API. Each router carries its whole prefix, which the metrics label it by."""
