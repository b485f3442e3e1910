import numpy as np

from sketchshape.storage.rows import Lead


class InMemory:
    """A `Finder` that compares a query with every candidate."""

    def __init__(self, candidates):
        self.candidates = {candidate.id: candidate for candidate in candidates}
        self.leads = [Lead(candidate.id, "", candidate.features.semantic) for candidate in candidates]
        self.vectors = np.stack([lead.semantic for lead in self.leads])

    def nearest(self, vector, count, exact):
        return [self.leads[place] for place in np.argsort(-self.vectors @ vector)[:count]]

    def load(self, leads):
        return [self.candidates[lead.id] for lead in leads]
