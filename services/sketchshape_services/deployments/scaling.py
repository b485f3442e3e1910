"""How many replicas a stage or the ingest workers need. Serve's controller runs this, so it imports nothing of ours."""

import math
from typing import Any

from ray.serve.autoscaling_policy import replica_queue_length_autoscaling_policy
from ray.serve.config import AutoscalingContext


class ByBacklog:
    """Enough for the jobs that wait in all libraries, and for the calls in flight.

    Serve's own policy sees only the calls, which the ingest workers keep few however long the queue is.
    """

    def __init__(self, jobs_a_replica: float) -> None:
        self.jobs_a_replica = jobs_a_replica

    def __call__(self, context: AutoscalingContext) -> tuple[float, dict[str, Any]]:
        backlog = max((context.aggregated_metrics or {}).get("backlog", {}).values(), default=0)
        by_calls, state = replica_queue_length_autoscaling_policy(context)
        return max(by_calls, math.ceil(backlog / self.jobs_a_replica)), state
