"""What all entries rest on: the manifest, the library's copy of its model, and the log."""

from collections.abc import Iterator
from contextlib import suppress

from sketchshape.api.errors import DamagedError
from sketchshape.api.options import LOOK
from sketchshape.api.results import Damage
from sketchshape.catalog import layout
from sketchshape.catalog.catalog import Catalog
from sketchshape.catalog.generations import stored_model
from sketchshape.models.folder import CONFIG, SHIPPED, WEIGHTS, find_model


def inspect_foundations(catalog: Catalog) -> tuple[str | None, list[Damage]]:
    """The generation that is live, or that the manifest should name, and the damage."""
    generations, keys = catalog.generations(), []
    try:
        generation = catalog.generation()
    except DamagedError:
        generation = None

    def features(of: str | None) -> Iterator[str]:
        return catalog.keys(f"features/{catalog.channels(str(of))[LOOK]}/")

    has_features = any(features(generation))
    if generation is None or (generations and generation not in generations and not has_features):
        keys.append(layout.MANIFEST)
        # There are two only if a change of model was cut off.
        counts = {each: sum(1 for _ in features(each)) for each in sorted(generations)}
        generation = max(counts, key=counts.__getitem__, default=None)
    if generation:
        keys += [layout.model_key(generation, name) for name in _damaged_model_files(catalog, generation)]
    keys += _damaged_log_keys(catalog)
    return generation, [Damage(key, "corrupt" if catalog.store.has(key) else "missing") for key in keys]


def mend_foundations(catalog: Catalog, generation: str | None, found: list[Damage]) -> None:
    """A model that is not a shipped one cannot be had from anywhere."""
    keys = {damage.key for damage in found}
    if any(key.startswith("log/") for key in keys):
        catalog.log.begin_anew()
    if generation and layout.MANIFEST in keys:
        if data := catalog.store.get(layout.MANIFEST):
            catalog.store.put(layout.SET_ASIDE + layout.MANIFEST, data)
        catalog.store.put(layout.UPGRADING, b"")  # as its format is not known
        catalog.store.put(layout.MANIFEST, layout.encode_manifest(generation))
    if generation and any(key.startswith("models/") for key in keys):
        for model in (each for each in map(find_model, SHIPPED.iterdir()) if each.fingerprint == generation):
            for name in (WEIGHTS, CONFIG):  # the config only if need be, as it has the library's search settings
                if _damaged_model_files(catalog, generation):
                    catalog.put_model(generation, {name: model.files()[name]})


def _damaged_model_files(catalog: Catalog, generation: str) -> list[str]:
    try:
        model = stored_model(catalog, generation)
    except DamagedError:
        return [CONFIG]
    with suppress(DamagedError):
        model.files()
        return []
    return [WEIGHTS]


def _damaged_log_keys(catalog: Catalog) -> list[str]:
    log = catalog.log
    keys = [layout.HEAD] if log.has_lost_its_head() else []
    numbers = set(log.numbers()) | (set() if keys else {log.head().number} - {0})
    return keys + [layout.change_key(number) for number in sorted(numbers) if log.read(number) is None]
