"""The models that a library keeps. A generation is a model's fingerprint, and names all that the model made."""

from sketchshape.api.errors import InputError
from sketchshape.catalog.catalog import Catalog
from sketchshape.catalog.layout import model_key
from sketchshape.models.folder import CARD, CONFIG, WEIGHTS, Model, NewerModelError


def stored_model(catalog: Catalog, generation: str) -> Model:
    def read(name: str) -> bytes | None:
        data = catalog.store.get(key := model_key(generation, name))
        if name != CARD and (data is None or (name == WEIGHTS and model.fingerprint_with(data) != generation)):
            raise catalog.damage(key)
        return data

    try:
        model = Model(read, catalog.place, generation)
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
        catalog.put_model(model.fingerprint, model.files())
        catalog.switch(model.fingerprint)
