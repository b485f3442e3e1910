"""The models that a library keeps. A generation is a model's fingerprint, and lists its channels'."""

import json

from sketchshape.api.errors import InputError
from sketchshape.api.options import KIND, LOOK
from sketchshape.catalog.catalog import Catalog
from sketchshape.catalog.features import Features
from sketchshape.catalog.layout import CHANNELS, model_key
from sketchshape.models.folder import CARD, CONFIG, WEIGHTS, Model, NewerModelError


def stored_model(catalog: Catalog, generation: str) -> Model:
    def read(name: str) -> bytes | None:
        data = catalog.store.get(key := model_key(generation, name))
        if name != CARD and (data is None or (name == WEIGHTS and model.fingerprint_with(data) != generation)):
            raise catalog.damage(key)
        return data

    try:
        model = Model(read, catalog.place, generation, catalog.listed_channels(generation))
    except NewerModelError:
        raise
    except InputError as error:
        raise catalog.damage(model_key(generation, CONFIG)) from error
    return model


def live_model(catalog: Catalog) -> Model | None:
    generation = catalog.generation()
    return stored_model(catalog, generation) if generation else None


def create_library(catalog: Catalog, model: Model) -> None:
    """Unless there is one already."""
    if catalog.generation() is None:
        keep_model(catalog, model)
        catalog.switch(model.fingerprint)


def keep_model(catalog: Catalog, model: Model) -> None:
    """As a generation. If it is one already, its channels keep their fingerprints, and so their features."""
    channels = catalog.listed_channels(model.fingerprint) or model.channels
    catalog.put_model(model.fingerprint, model.files() | {CHANNELS: json.dumps(channels).encode()})


def split_features(catalog: Catalog, model: Model) -> None:
    """Formats 1 and 2 kept a shape's kind and look in one file, under the live model's own fingerprint."""

    def split(key: str) -> None:
        data = catalog.store.get(key)
        for channel in (KIND, LOOK):
            if features := Features.if_whole(data, channel):
                catalog.store.put(key.replace(model.fingerprint, model.channels[channel], 1), features.encode())

    keys = list(catalog.keys(f"features/{model.fingerprint}/"))
    if not catalog.listed_channels(model.fingerprint):
        catalog.for_each(split, keys)
        catalog.put_model(model.fingerprint, {CHANNELS: json.dumps(model.channels).encode()})
    catalog.for_each(catalog.store.delete, keys)
