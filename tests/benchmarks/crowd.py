"""A library of any size, of perturbed real features. Its entries share the real meshes."""

import shutil
from dataclasses import replace

import numpy as np

from sketchshape.catalog import layout
from sketchshape.catalog.catalog import Catalog
from sketchshape.catalog.generations import live_model
from sketchshape.channels.kind import suggested_words
from sketchshape.store.folder import FolderStore
from sketchshape.system.vectors import unit
from sketchshape.vectors.interface import BATCH

NEIGHBOURS, MOST_BLEND, NOISE = 30, 0.5, 0.3
SHARES = {"half": 0.5, "tenth": 0.1, "rare": 0.001}  # of the members, and each is among those before it


def filters(word):
    """Four that pass the same members."""
    folder = "/".join(["all", *list(SHARES)[: list(SHARES).index(word) + 1]])
    return [{"tags": [word]}, {"name": word}, {"size": (1e6, 1e6 * (1 + SHARES[word]))}, {"folder": folder}]


def crowded(real, size):
    """The folder of a library of at least that size, beside the real one's. It is made once."""
    if not (folder := real.with_name(f"{real.name}-{size}")).exists():
        shutil.rmtree(partial := folder.with_suffix(".partial"), ignore_errors=True)
        shutil.copytree(real, partial, ignore=shutil.ignore_patterns("index", "locks"))
        crowd = Crowd(Catalog(FolderStore(partial), partial))
        crowd.fill(size - len(crowd.records))
        partial.rename(folder)
    return folder


class Crowd:
    """A member is a real shape, moved up to halfway to a near one, with noise of 0.3 times each element."""

    def __init__(self, catalog):
        self.catalog = catalog
        self.records = sorted(catalog.records(), key=lambda record: record.entry.name)
        self.real = [catalog.features(catalog.generation(), record) for record in self.records]
        semantic = np.stack([features["kind"].vectors[0] for features in self.real])
        self.near = np.argsort(-semantic @ semantic.T, axis=1)[:, 1 : NEIGHBOURS + 1]
        self.random, self.count = np.random.default_rng(0), 0

    def grow(self, size):
        """The new members' records and features, in batches."""
        while self.count < size:
            yield [self._member() for _ in range(min(BATCH, size - self.count))]

    def fill(self, size):
        """Write the members into a folder's store, without syncing, which would take long."""
        root, generation = self.catalog.store.root, self.catalog.generation()
        config = live_model(self.catalog).config
        for batch in self.grow(size):
            for record, features in batch:
                draw = self.random.uniform()
                words = [word for word, share in SHARES.items() if draw < share]
                name, folder = " ".join(["part", *words]), "/".join(["all", *words])
                record = record.with_entry(
                    digest=2 * record.slot, name=name, tags=tuple(sorted(words)), size=(1e6 * (1 + draw), 1, 1)
                )
                record = replace(
                    record.with_entry(words=suggested_words(config, features["kind"])), relative=f"{folder}/a.stl"
                )
                (root / layout.entry_key(record.slot)).write_bytes(layout.encode_record(record))
                for channel, key in self.catalog.feature_keys(generation, record).items():
                    (root / key).write_bytes(features[channel].encode())

    def _member(self):
        number, self.count = self.count, self.count + 1
        place, share = number % len(self.real), self.random.uniform(0, MOST_BLEND)
        own, other = self.real[place], self.real[self.random.choice(self.near[place])]

        def blend(ours, theirs):
            noise = 1 + NOISE * self.random.standard_normal(ours.shape, np.float32)
            return unit((ours + share * (theirs - ours)) * noise)

        features = {
            name: replace(own[name], vectors=blend(own[name].vectors, other[name].vectors)) for name in ("kind", "look")
        }
        return replace(self.records[place].with_entry(id=str(number), colours=(), family=""), paint=""), features
