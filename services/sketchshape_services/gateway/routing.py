"""From a call to the library that it names, and the calls that are about libraries."""

from collections.abc import Callable
from typing import Any

from grpc import ServicerContext

from sketchshape.remote.messages import filled
from sketchshape.v1 import library_pb2 as pb
from sketchshape_services.gateway.guard import CALLER
from sketchshape_services.gateway.hosting import Hosting
from sketchshape_services.gateway.servicer import LibraryServicer


class Router:
    """`LibraryService`, for all of a server's libraries. The guard has settled that the caller may ask."""

    def __init__(self, hosting: Hosting, servicer: Callable[[str], LibraryServicer]) -> None:
        self.hosting, self.servicer = hosting, servicer

    def __getattr__(self, method: str) -> Callable[[Any, ServicerContext], Any]:
        return lambda request, context: getattr(self.servicer(CALLER.get().library), method)(request, context)

    def ListLibraries(self, request: pb.ListLibrariesRequest, context: ServicerContext) -> pb.ListLibrariesResponse:
        return pb.ListLibrariesResponse(
            libraries=(filled(pb.LibraryInfo, each) for each in self.hosting.libraries(CALLER.get()))
        )

    def CreateLibrary(self, request: pb.CreateLibraryRequest, context: ServicerContext) -> pb.CreateLibraryResponse:
        self.hosting.create(CALLER.get(), request.model)
        return pb.CreateLibraryResponse()

    def DeleteLibrary(self, request: pb.DeleteLibraryRequest, context: ServicerContext) -> pb.DeleteLibraryResponse:
        self.hosting.delete(CALLER.get(), request.for_good)
        return pb.DeleteLibraryResponse()

    def RestoreLibrary(self, request: pb.RestoreLibraryRequest, context: ServicerContext) -> pb.RestoreLibraryResponse:
        self.hosting.restore(CALLER.get())
        return pb.RestoreLibraryResponse()
