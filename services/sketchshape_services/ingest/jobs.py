"""Jobs in the bucket, which is the truth about them: the queue can be lost and filled again from here.

jobs/<slot>/<sequence>.json    a change that was accepted and is not yet applied, or is dead
uploads/<sequence>/…           its bytes, and what a worker made of them
"""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from sketchshape.api.errors import NotFoundError
from sketchshape.catalog.changelog import UNREADABLE
from sketchshape.catalog.layout import Record
from sketchshape.store.s3 import S3Store

Kind = Literal["add", "import", "update", "delete", "restore", "reindex", "check", "unreadable"]
PREPARED: tuple[Kind, ...] = ("add", "import")  # by a worker, before the writer gets them
FOLLOWING: tuple[Kind, ...] = ("update", "restore")  # they wait for their entry's earlier jobs, and cancel no others
REINDEX_SLOT = "0" * 32
MADE = MESH, FEATURES, READY = "ready-mesh", "ready-features", "ready"  # by a worker; the last says what they are


@dataclass(frozen=True)
class Job:
    slot: str  # the hash of the entry's id
    sequence: int  # microseconds since 1970 at acceptance; no two are equal
    kind: Kind
    entry_id: str
    request_id: str
    detail: dict[str, Any] = field(default_factory=dict)  # an upload's record, or an update's new values
    parts: tuple[str, ...] = ()  # the names of its uploaded objects
    failure: tuple[int, str] | None = None  # a dead letter's ErrorReason and message
    digests: dict[str, str] = field(default_factory=dict)  # the SHA-256 of each part; none if 0.1.0 accepted it

    @property
    def id(self) -> str:
        return f"{self.slot}-{self.sequence:017d}"

    @property
    def record(self) -> Record:
        return Record.decode(self.detail["record"].encode())

    def upload_key(self, part: str) -> str:
        return f"uploads/{self.sequence:017d}/{part}"


def slot_of(job_id: str) -> str:
    return _split(job_id)[0]


def sequence_of(job_id: str) -> int:
    return int(_split(job_id)[1])


def _split(job_id: str) -> tuple[str, str]:
    if not (match := re.fullmatch(r"([0-9a-f]{32})-([0-9]{17})", job_id)):
        raise NotFoundError(f"{job_id[:60]!r} is not a job's id")
    return match[1], match[2]


def _key(job_id: str) -> str:
    return "jobs/{}/{}.json".format(*_split(job_id))


class JobStore:
    def __init__(self, store: S3Store) -> None:
        self.store = store

    def get(self, job_id: str) -> Job | None:
        if (data := self.store.get(_key(job_id))) is None:
            return None
        try:
            job = json.loads(data)
            return Job(**job | {"parts": tuple(job["parts"]), "failure": job["failure"] and tuple(job["failure"])})
        except UNREADABLE:
            return Job(slot_of(job_id), sequence_of(job_id), "unreadable", "", "")

    def put(self, job: Job) -> None:
        self.store.put(_key(job.id), json.dumps(asdict(job)).encode())

    def ids(self, slot: str | None = None) -> Iterator[str]:
        """Those of one slot come in the order in which they were accepted."""
        for key in self.store.keys(f"jobs/{slot}/" if slot else "jobs/"):
            yield key.removeprefix("jobs/").removesuffix(".json").replace("/", "-")

    def delete(self, jobs: Sequence[Job]) -> None:
        """Their bytes come last, and the sweep finds any that are left."""
        self.store.delete_all([_key(job.id) for job in jobs])
        made = [job.upload_key(part) for job in jobs if job.kind in PREPARED for part in MADE]
        self.store.delete_all([job.upload_key(part) for job in jobs for part in job.parts] + made)

    def delete_uploads(self, sequence: int) -> None:
        self.store.delete_all(list(self.store.keys(f"uploads/{sequence:017d}/")))

    def uploaded_sequences(self) -> set[int]:
        return {int(key.split("/")[1]) for key in self.store.keys("uploads/")}
