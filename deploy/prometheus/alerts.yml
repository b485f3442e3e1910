groups:
  - name: sketchshape
    rules:
      - alert: SketchshapeDown
        expr: absent(up{job="sketchshape"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations: {summary: No node of the service answers a scrape.}
      - alert: SketchshapeFailingCalls
        expr: >-
          sum(rate(sketchshape_calls_total{code=~"UNAVAILABLE|INTERNAL"}[5m]))
          / sum(rate(sketchshape_calls_total[5m])) > 0.02
        for: 5m
        labels: {severity: critical}
        annotations: {summary: Over 2% of calls fail. The gateway's logs name the part that is down.}
      - alert: SketchshapeSheddingLoad
        expr: sum(rate(sketchshape_calls_total{code="RESOURCE_EXHAUSTED"}[5m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations: {summary: Calls are refused for load. Add replicas to the slowest stage.}
      - alert: SketchshapeSlowSearches
        expr: histogram_quantile(0.95, sum by (le) (rate(sketchshape_query_seconds_bucket{mode="fast"}[5m]))) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations: {summary: The 95th percentile of fast searches is over 250 ms.}
      - alert: SketchshapeQueueDown
        expr: max(sketchshape_queue_up) == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "Valkey or the bucket does not answer, so no change is accepted."}
      - alert: SketchshapeNoIndexWriter
        expr: max by (library) (sketchshape_index_writers) == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "No index writer holds the lease, so no change takes effect."}
      - alert: SketchshapeIngestBehind
        expr: max by (library) (sketchshape_queue_age_seconds) > 900
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "A job has waited over 15 minutes. Add ingest workers, renderers and embedders."}
      - alert: SketchshapeDeadLetters
        expr: max by (library) (sketchshape_dead_letters) > 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: Jobs failed for good through no fault of their input. Run sketchshape dead-letters.}
      - alert: SketchshapeKeysUnreadable
        expr: min(sketchshape_keys_readable) == 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "The keys file is damaged, so none of its keys works. The gateway's log names it."}
