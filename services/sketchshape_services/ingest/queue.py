"""One library's jobs in Valkey: three streams with consumer groups, the dead letters, and each job's state."""

import base64
import time
from collections.abc import Iterable
from typing import Any

from sketchshape.api.errors import BusyError
from sketchshape.api.results import Damage
from sketchshape.remote.failures import CALLERS_FAULTS
from sketchshape.remote.messages import filled
from sketchshape.v1 import library_pb2 as pb
from sketchshape_services.backends import Backends, reaching_valkey
from sketchshape_services.ingest.jobs import Job, sequence_of

REMEMBERED_SECONDS = 7 * 24 * 3600

# Rises even if the clock steps back, and follows the clock so that it also rises after Valkey's data is lost.
NEXT_SEQUENCE = """
local now = redis.call('TIME')
local next = math.max(now[1] * 1000000 + now[2], (redis.call('GET', KEYS[1]) or 0) + 1)
redis.call('SET', KEYS[1], string.format('%.0f', next))
return string.format('%.0f', next)
"""
# Unless the job is known, and this is no replay of a dead one.
ENQUEUE = """
local state = redis.call('HGET', KEYS[1], 'state')
if state and state ~= ARGV[5] then return 0 end
redis.call('DEL', KEYS[1])
redis.call('HSET', KEYS[1], 'state', ARGV[4], 'entry_id', ARGV[3])
redis.call('ZADD', KEYS[2], ARGV[2], ARGV[1])
redis.call('ZREM', KEYS[4], ARGV[1])
redis.call('SREM', KEYS[5], ARGV[1])
redis.call('XADD', KEYS[3], '*', 'job', ARGV[1])
return 1
"""
# A worker may still hold a job that the writer has cancelled, and must not bring it back to life.
UPDATE_IF_OPEN = """
if not redis.call('ZSCORE', KEYS[2], ARGV[1]) then return 0 end
redis.call('HSET', KEYS[1], unpack(ARGV, 3))
return redis.call('HINCRBY', KEYS[1], 'attempts', ARGV[2])
"""


class JobQueue:
    def __init__(self, backends: Backends) -> None:
        self.valkey: Any = backends.valkey
        self.settings, self._id = backends.settings, backends.id

    def key(self, name: str) -> str:
        """Services on different buckets may share one Valkey."""
        return f"sketchshape:{{{self.settings.s3_bucket}}}:{self._id and f'{self._id}:'}{name}"

    @reaching_valkey()
    def erase(self) -> None:
        """Of a named library."""
        assert self._id
        for key in self.valkey.scan_iter(self.key("*"), count=1000):
            self.valkey.delete(key)

    @reaching_valkey()
    def backlog(self) -> int:
        """The jobs that need the stages."""
        return int(self.valkey.xlen(self.key("prepare")) + self.valkey.xlen(self.key("embed")))

    @reaching_valkey()
    def check_room(self) -> None:
        """Jobs whose entries are listed hold no bytes, and take no room."""
        if self.valkey.zcard(self.key("open")) - self.valkey.xlen(self.key("embed")) >= self.settings.max_queued_jobs:
            raise BusyError(f"the queue is full ({self.settings.max_queued_jobs:,} jobs); try again later")

    @reaching_valkey()
    def next_sequence(self) -> int:
        return int(self.valkey.eval(NEXT_SEQUENCE, 1, self.key("sequence")))

    @reaching_valkey()
    def enqueue(self, job: Job, replay: bool = False) -> None:
        keys = map(self.key, [f"job:{job.id}", "open", job.stream, "dead", "faults"])
        since = time.time() * 1e6 if replay else job.sequence
        states = pb.Job.STATE_QUEUED, pb.Job.STATE_DEAD if replay else ""
        self.valkey.eval(ENQUEUE, 5, *keys, job.id, since, job.entry_id, *states)

    @reaching_valkey()
    def update(self, job_id: str, attempts: int = 0, **fields: int | str) -> int:
        """Set fields of an unfinished job's state, and add to its attempts. Returns their number."""
        pairs = [item for pair in fields.items() for item in pair]
        keys = self.key(f"job:{job_id}"), self.key("open")
        return int(self.valkey.eval(UPDATE_IF_OPEN, 2, *keys, job_id, attempts, *pairs))

    def go_on(self, job: Job, entry: pb.Entry) -> None:
        """To its entry's next pass, with all its attempts."""
        encoded = base64.b64encode(entry.SerializeToString()).decode()
        self.update(job.id, -self.update(job.id, listed=1, entry=encoded), state=pb.Job.STATE_RUNNING)

    def report_damage(self, job_id: str, found: Iterable[Damage]) -> None:
        encoded = pb.Job(damage=(filled(pb.Damage, damage) for damage in found)).SerializeToString()
        self.update(job_id, damage=base64.b64encode(encoded).decode())

    @reaching_valkey()
    def finish(self, job: Job, state: pb.Job.State, entry: pb.Entry | None = None) -> None:
        reason, error = job.failure if job.failure and state != pb.Job.STATE_DONE else (0, "")
        encoded = base64.b64encode(entry.SerializeToString() if entry else b"")
        fields = {"state": state, "entry_id": job.entry_id, "reason": reason, "error": error, "entry": encoded}
        with self.valkey.pipeline() as step:
            step.hset(self.key(f"job:{job.id}"), mapping=fields)
            step.expire(self.key(f"job:{job.id}"), REMEMBERED_SECONDS)
            step.zrem(self.key("open"), job.id)
            step.zrem(self.key("dead"), job.id)
            step.srem(self.key("faults"), job.id)
            if state == pb.Job.STATE_DEAD:
                step.zadd(self.key("dead"), {job.id: job.sequence})
                if reason not in CALLERS_FAULTS:
                    step.sadd(self.key("faults"), job.id)
            step.execute()

    @reaching_valkey()
    def status(self, job_id: str) -> pb.Job | None:
        if not (fields := self.valkey.hgetall(self.key(f"job:{job_id}"))):
            return None
        numbers: dict[str, Any] = {
            n: int(fields.get(n, 0)) for n in ("state", "attempts", "reason", "steps_done", "steps", "listed")
        }
        entry = pb.Entry.FromString(base64.b64decode(fields["entry"])) if fields.get("entry") else None
        numbers["listed"] = bool(numbers["listed"])
        job = pb.Job(id=job_id, entry_id=fields["entry_id"], error=fields.get("error"), entry=entry, **numbers)
        job.MergeFromString(base64.b64decode(fields.get("damage", "")))
        return job

    @reaching_valkey()
    def dead_letters(self, after: str, count: int) -> list[str]:
        start = f"({sequence_of(after)}" if after else "-inf"
        return list(self.valkey.zrangebyscore(self.key("dead"), start, "+inf", 0, count))

    @reaching_valkey()
    def publish_size(self, entries: int) -> None:
        self.valkey.set(self.key("entries"), entries)

    @reaching_valkey()
    def size(self) -> int:
        return int(self.valkey.get(self.key("entries")) or 0)

    @reaching_valkey()
    def gauges(self) -> dict[str, float]:
        oldest = self.valkey.zrange(self.key("open"), 0, 0, withscores=True)
        return {
            "queue_depth": self.valkey.zcard(self.key("open")),
            "queue_age_seconds": max(0, time.time() - oldest[0][1] / 1e6) if oldest else 0,
            "dead_letters": self.valkey.scard(self.key("faults")),
            "library_entries": self.size(),
            "index_writers": self.valkey.exists(self.key("lease")),
        }
