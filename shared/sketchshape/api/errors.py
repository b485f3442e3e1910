"""What a caller can get wrong or run into. Each message names the cause and the way out."""


class SketchshapeError(Exception):
    """The base of every error that sketchshape raises on purpose."""


class InputError(SketchshapeError, ValueError):
    """A mesh, sketch, model or argument that cannot be used."""


class BlankSketchError(InputError):
    """Nothing is drawn."""


class SeveralPagesError(InputError):
    """A PDF of which more than one page may have a drawing."""

    def __init__(self, pages: list[int]) -> None:
        some = ", ".join(map(str, pages[:8])) + ", …" * (len(pages) > 8)
        super().__init__(f"{len(pages)} of its pages may have a drawing ({some}); choose a page")
        self.pages = pages


class NotFoundError(SketchshapeError, LookupError):
    """No entry has the given id."""


class ConflictError(SketchshapeError):
    """An entry has changed since the caller saw it, so what was asked might undo another's work."""


class BusyError(SketchshapeError):
    """Another process held the library, or a server stayed full, for longer than the caller would wait."""


class LibraryError(SketchshapeError):
    """The library cannot be opened or used as it is."""


class DamagedError(LibraryError):
    """Something stored is missing, cut short or altered."""


class AccessError(SketchshapeError):
    """A server does not know the API key, or the key lacks the scope."""


class ScopeError(AccessError):
    """A known key that may not do this."""


class UnavailableError(SketchshapeError):
    """A server, or something that it needs, is down or starting. The same call may work later."""


class SetupError(UnavailableError, InputError):
    """This machine cannot run the model, so every input would fail alike."""
