"""Jobs in the bucket, which is the truth about them: the queue can be lost and filled again from here.

jobs/<slot>/<sequence>.json    a command that was accepted and is not yet applied, or is dead
uploads/<sequence>/…           its bytes, and what a worker made of them
"""

import base64
import hashlib
import json
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import accumulate, islice
from typing import Any, Literal

from google.protobuf.message import DecodeError

from sketchshape.api.commands import Command
from sketchshape.api.errors import DamagedError, NotFoundError
from sketchshape.catalog.changelog import UNREADABLE
from sketchshape.remote.commands import CALLS, to_command
from sketchshape.store.s3 import S3Store
from sketchshape_services.ingest.migrations import from_format_2

Stream = Literal["prepare", "embed", "commit"]
REINDEX_SLOT, PARTS = "0" * 32, "parts"
FEW_PREFIXES, ONE_PAGE = 4, 1000  # of a listing
REQUESTS = {kind.__name__.lower(): request for kind, (_, request) in CALLS.items()}


@dataclass(frozen=True)
class Job:
    """A command, in the form in which the API carries it."""

    slot: str  # the hash of the entry's id
    sequence: int  # microseconds since 1970 at acceptance; no two are equal
    kind: str = "unreadable"  # or the command's name, in small letters
    entry_id: str = ""
    request_id: str = ""
    by: str = ""
    request: str = ""  # in base 64
    parts: dict[str, tuple[Any, str]] = field(default_factory=dict)  # each uploaded object's chunk kind and name
    digests: dict[str, str] = field(default_factory=dict)  # and its SHA-256, if that is known
    sizes: dict[str, int] = field(
        default_factory=dict
    )  # if they lie in a row in one object, as they do from format 3 on
    is_ready: bool = False  # it has come with all that a worker would make
    supersedes: bool = False  # it cancels the earlier jobs of its slot, for which any other waits
    is_listed: bool = False  # its command is applied, and it lasts until its entry has had its passes
    failure: tuple[int, str] | None = None  # a dead letter's ErrorReason and message

    @property
    def id(self) -> str:
        return f"{self.slot}-{self.sequence:017d}"

    @property
    def needs_preparing(self) -> bool:
        """By a worker, before the writer gets it."""
        return self.is_listed or (self.kind == "put" and bool(self.parts) and not self.is_ready)

    @property
    def stream(self) -> Stream:
        """Where it begins."""
        return "embed" if self.is_listed else "prepare" if self.needs_preparing else "commit"

    @property
    def ready_key(self) -> str:
        """Of what a worker has made for it."""
        return self.upload_key("embedded" if self.is_listed else "prepared")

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
            job = Job(**from_format_2(fields) if "detail" in (fields := json.loads(data)) else fields)
            return replace(job, failure=job.failure and (job.failure[0], job.failure[1]))
        except UNREADABLE:
            return Job(slot_of(job_id), sequence_of(job_id))

    def command(self, job: Job) -> Command:
        try:
            request = REQUESTS[job.kind].FromString(base64.b64decode(job.request))
        except (*UNREADABLE, DecodeError):
            raise lost("record") from None
        uploaded = self._uploaded(job)
        for part, data in uploaded.items():
            if data is None or (part in job.digests and hashlib.sha256(data).hexdigest() != job.digests[part]):
                raise lost(part)
        parts = {(kind, name): uploaded[part] or b"" for part, (kind, name) in job.parts.items()}
        return replace(to_command(request, parts), by=job.by)

    def _uploaded(self, job: Job) -> dict[str, bytes | None]:
        if not job.sizes:
            return {part: self.store.get(job.upload_key(part)) for part in job.parts}
        whole, ends = self.store.get(job.upload_key(PARTS)) or b"", accumulate(job.sizes.values())
        return {part: whole[end - size : end] for (part, size), end in zip(job.sizes.items(), ends, strict=True)}

    def put(self, job: Job) -> None:
        self.store.put(_key(job.id), json.dumps(asdict(job)).encode())

    def ids(self, slots: Collection[str] | None = None) -> Iterator[str]:
        """Those of one slot come in the order in which they were accepted."""
        keys = self.store.keys("jobs/") if slots is None else self._below("jobs/", [f"jobs/{slot}/" for slot in slots])
        return (f"{m[1]}-{m[2]}" for key in keys if (m := re.fullmatch(r"jobs/([0-9a-f]{32})/([0-9]{17})\.json", key)))

    def delete(self, jobs: Sequence[Job]) -> None:
        """Their bytes come last, and the sweep finds any that are left."""
        self.store.delete_all([_key(job.id) for job in jobs])
        self.store.delete_all(
            self._below("uploads/", [job.upload_key("") for job in jobs if job.parts or job.is_listed])
        )

    def _below(self, top: str, prefixes: list[str]) -> list[str]:
        """One listing serves a whole batch, unless the queue is long."""
        if len(prefixes) > FEW_PREFIXES and len(keys := list(islice(self.store.keys(top), ONE_PAGE))) < ONE_PAGE:
            return [key for key in keys if key.startswith(tuple(prefixes))]
        return [key for prefix in prefixes for key in self.store.keys(prefix)]

    def delete_uploads(self, sequence: int) -> None:
        self.store.delete_all(list(self.store.keys(f"uploads/{sequence:017d}/")))

    def uploaded_sequences(self) -> set[int]:
        return {int(match[1]) for key in self.store.keys("uploads/") if (match := re.match(r"uploads/(0\d{16})/", key))}


def lost(part: str) -> DamagedError:
    return DamagedError(f"the job's {part} was damaged in the bucket before it was applied; send the change again")
