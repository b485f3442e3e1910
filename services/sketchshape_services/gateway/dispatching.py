"""What a gateway hands commands to, and the checks that they get first."""

from dataclasses import replace
from functools import partial
from typing import Protocol

from sketchshape.api.commands import Command, Put, Reindex
from sketchshape.api.errors import InputError
from sketchshape.catalog.archive import check_record
from sketchshape.catalog.database import CatalogDatabase
from sketchshape.catalog.verifying import damaged_entries
from sketchshape.geometry.files import check_suffix
from sketchshape.models.folder import Model, from_a_caller
from sketchshape.sync.incoming import AddRequest, Inventory
from sketchshape.sync.uploading import Upload
from sketchshape.v1 import library_pb2 as pb

MAX_ORIGIN_BYTES = 65_536


class Dispatcher(Protocol):
    """Has commands carried out as jobs: by a cluster's queue, or by an embedded library."""

    def model(self) -> Model: ...

    def count(self) -> int: ...

    def check_room(self) -> None:
        """Before an upload's bytes are sent in vain."""

    def submit(self, command: Command) -> pb.Job: ...

    def status(self, job_id: str) -> pb.Job: ...

    def dead_letters(self, after: str, most: int) -> list[pb.Job]: ...

    def replay(self, job_id: str) -> pb.Job: ...


def checked(command: Command, database: CatalogDatabase, dispatcher: Dispatcher) -> Command:
    """What comes from a caller's message gets the checks of the client's own, and a `Put` an id if it has none."""
    if isinstance(command, Reindex) and command.files:
        return Reindex(from_a_caller(Model(command.files.get, "the upload")).files())
    if not isinstance(command, Put):
        return command
    record = command.record
    if command.file:
        check_suffix(
            command.file.name, record.is_photo and (bool(command.normal_form) or dispatcher.model().config.takes_photos)
        )
    texts = record.entry.source, record.relative, record.mount, record.source_digest, *record.stamped_files
    if sum(map(len, texts)) + 24 * len(record.stamps) > MAX_ORIGIN_BYTES:
        raise InputError(f"the origin and the files' names are longer than {MAX_ORIGIN_BYTES:,} bytes in all")
    if not command.id:
        inventory = Inventory(database.records, partial(damaged_entries, database.catalog))
        entry_id, known = Upload(inventory, AddRequest()).identify(record)
        record = record.with_entry(source="") if known else record
        command = replace(command, record=record.with_entry(id=entry_id), revives=True)
    check_record(command.record)
    return command
