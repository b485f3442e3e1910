"""A library of any size, of perturbed real features. Its entries share the real meshes."""

from dataclasses import replace

import numpy as np

from sketchshape.catalog import layout
from sketchshape.catalog.generations import live_model
from sketchshape.channels.kind import suggested_words
from sketchshape.system.vectors import unit
from sketchshape.vectors.interface import BATCH

NEIGHBOURS, MOST_BLEND, NOISE = 30, 0.5, 0.3


class Crowd:
    """A member is a real shape, moved up to halfway to a near one, with noise of 0.3 times each element."""

    def __init__(self, catalog):
        self.catalog = catalog
        self.records = sorted(catalog.records(), key=lambda record: record.entry.name)
        self.real = [catalog.features(catalog.generation(), record) for record in self.records]
        semantic = np.stack([features["kind"].vectors[0] for features in self.real])
        self.near = np.argsort(-semantic @ semantic.T, axis=1)[:, 1 : NEIGHBOURS + 1]
        self.random, self.vectors = np.random.default_rng(0), []

    def grow(self, size):
        """The new members' records and features, in batches."""
        while len(self.vectors) < size:
            yield [self._member() for _ in range(min(BATCH, size - len(self.vectors)))]

    def fill(self, size, tags_of=lambda number: ()):
        """Write the members into a folder's store, without syncing, which would take long. Reindex afterwards."""
        root, generation = self.catalog.store.root, self.catalog.generation()
        config = live_model(self.catalog).config
        for batch in self.grow(size):
            for record, features in batch:
                record = record.with_entry(digest=2 * record.slot, tags=tags_of(int(record.entry.id)))
                record = record.with_entry(words=suggested_words(config, features["kind"]))
                (root / layout.entry_key(record.slot)).write_bytes(layout.encode_record(record))
                for channel, key in self.catalog.feature_keys(generation, record).items():
                    (root / key).write_bytes(features[channel].encode())

    def nearest(self, queries, count):
        """The ids that an exact search finds."""
        return [set(map(str, np.argsort(-row)[:count])) for row in queries @ np.stack(self.vectors).T]

    def _member(self):
        number = len(self.vectors)
        place, share = number % len(self.real), self.random.uniform(0, MOST_BLEND)
        own, other = self.real[place], self.real[self.random.choice(self.near[place])]

        def blend(ours, theirs):
            noise = 1 + NOISE * self.random.standard_normal(ours.shape, np.float32)
            return unit((ours + share * (theirs - ours)) * noise)

        features = {
            name: replace(own[name], vectors=blend(own[name].vectors, other[name].vectors)) for name in ("kind", "look")
        }
        self.vectors.append(features["kind"].vectors[0])
        return replace(self.records[place].with_entry(id=str(number), colours=(), family=""), paint=""), features
