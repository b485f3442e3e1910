"""An object store in a bucket. It makes only plain S3 calls, so MinIO or any other S3 store serves."""

import copy
import io
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial, reduce
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

import urllib3
from minio import Minio
from minio.credentials import Credentials, Provider, StaticProvider
from minio.deleteobjects import DeleteObject
from minio.error import MinioException, S3Error

from sketchshape.api.errors import LibraryError, UnavailableError

CONNECTIONS, PART_BYTES = 32, 32 << 20
TIMEOUT = urllib3.Timeout(connect=3, read=15)  # of silence, however long a transfer takes
RETRIES = urllib3.Retry(2, read=1, backoff_factor=0.1, status_forcelist=[500, 502, 503, 504])
# What no later attempt would mend.
REFUSALS = {
    "InvalidAccessKeyId": "it does not know the access key",
    "SignatureDoesNotMatch": "the secret key is wrong",
    "AccessDenied": "the credentials are wrong or missing, or give no right to this bucket",
    "AuthorizationHeaderMalformed": "the region is wrong",
    "PermanentRedirect": "the bucket is in another region",
    "NotImplemented": "it lacks conditional writes, by which only one writer can change a library",
    "RequestTimeTooSkewed": "this machine's clock is wrong",
    **dict.fromkeys(["ExpiredToken", "InvalidToken", "InvalidTokenId"], "the session token is wrong or has expired"),
}


class S3Store:
    """See `sketchshape.store.interface.Store`. Keys come in sorted order."""

    def __init__(self, url: str, bucket: str, access_key: str, secret_key: str, region: str) -> None:
        """Without keys, it takes the credentials that AWS's own tools would."""
        place, pool = urlsplit(url), urllib3.PoolManager(maxsize=CONNECTIONS, timeout=TIMEOUT, retries=RETRIES)
        self.bucket, credentials = bucket, StaticProvider(access_key, secret_key) if access_key else _usual_chain()
        self.prefix = ""
        self.client = Minio(
            place.netloc, secure=place.scheme == "https", region=region, http_client=pool, credentials=credentials
        )

    def below(self, prefix: str) -> Self:
        """The part of it whose keys start so, as a store of its own."""
        part = copy.copy(self)
        part.prefix += prefix
        return part

    def ensure_bucket(self) -> None:
        """It asks by a listing, as the answer to a HEAD could not say why it refuses."""
        with _reaching("NoSuchBucket"):
            next(self.client.list_objects(self.bucket, "log/head"), None)
            return
        with _reaching("BucketAlreadyOwnedByYou"):
            self.client.make_bucket(self.bucket)

    def get(self, key: str) -> bytes | None:
        return self.versioned(key)[0]

    def versioned(self, key: str) -> tuple[bytes | None, str | None]:
        with _reaching("NoSuchKey"):
            response = self.client.get_object(self.bucket, self.prefix + key)
            return _body(response), response.headers["etag"].strip('"')
        return None, None

    def put_if(self, key: str, data: bytes, version: str | None) -> str | None:
        """Only if the object has that version or, for None, is not there. Returns its new version, or else None."""
        condition: Any = {"If-Match": f'"{version}"'} if version else {"If-None-Match": "*"}
        with _reaching("PreconditionFailed", "ConditionalRequestConflict", "NoSuchKey"):
            # The public method would send these headers as metadata.
            return self.client._put_object(self.bucket, self.prefix + key, data, condition).etag
        return None

    def put_file(self, key: str, path: Path) -> int:
        """Returns its CRC-32, as `get_file` does."""
        with _reaching(), path.open("rb") as file:
            self.client.fput_object(self.bucket, self.prefix + key, str(path), part_size=PART_BYTES)
            return reduce(lambda crc, data: zlib.crc32(data, crc), iter(partial(file.read, 1 << 20), b""), 0)

    def get_file(self, key: str, path: Path) -> int:
        crc = 0
        with _reaching(), path.open("wb") as file:
            for data in self.client.get_object(self.bucket, self.prefix + key).stream(1 << 20):
                file.write(data)
                crc = zlib.crc32(data, crc)
        return crc

    def peek(self, key: str, count: int) -> tuple[bytes, int] | None:
        with _reaching("NoSuchKey", "InvalidRange"):  # as any range of an empty object is
            response = self.client.get_object(self.bucket, self.prefix + key, length=count)
            start = _body(response)
            return start, int(response.headers.get("content-range", f"/{len(start)}").rpartition("/")[2])
        return (b"", 0) if self.has(key) else None

    def has(self, key: str) -> bool:
        with _reaching("NoSuchKey"):
            return bool(self.client.stat_object(self.bucket, self.prefix + key))
        return False

    def put(self, key: str, data: bytes) -> None:
        with _reaching():
            self.client.put_object(self.bucket, self.prefix + key, io.BytesIO(data), len(data))

    def delete(self, key: str) -> None:
        with _reaching():
            self.client.remove_object(self.bucket, self.prefix + key)

    def delete_all(self, keys: Sequence[str]) -> None:
        """A thousand in a call."""
        with _reaching():
            doomed = (DeleteObject(self.prefix + key) for key in keys)
            if failures := list(self.client.remove_objects(self.bucket, doomed)):
                raise MinioException(f"{failures[0].name} was not deleted: {failures[0].code}")

    def keys(self, prefix: str) -> Iterator[str]:
        return (key for key, _ in self.versions(prefix))

    def versions(self, prefix: str) -> Iterator[tuple[str, str]]:
        with _reaching():
            for item in self.client.list_objects(self.bucket, self.prefix + prefix, recursive=True):
                yield str(item.object_name).removeprefix(self.prefix), str(item.etag)


def _usual_chain() -> Provider | None:
    """Variables, profiles, a pod's or a task's role, and the machine's. Those that expire are renewed."""
    from botocore.exceptions import BotoCoreError, ClientError
    from botocore.session import Session

    @contextmanager
    def asking() -> Iterator[None]:
        try:
            yield
        except (BotoCoreError, ClientError, OSError) as error:
            raise LibraryError(f"there are no credentials for the object store: {error}") from error

    class Chain(Provider):
        def retrieve(self) -> Credentials:
            with asking():
                return Credentials(*found.get_frozen_credentials()[:3])

    with asking():
        found = Session().get_credentials()
    return Chain() if found else None


def _body(response: Any) -> bytes:
    try:
        return bytes(response.read())
    finally:
        response.release_conn()


@contextmanager
def _reaching(*harmless: str) -> Iterator[None]:
    try:
        yield
    except (MinioException, urllib3.exceptions.HTTPError) as error:
        code = error.code if isinstance(error, S3Error) else None
        if code in REFUSALS:
            raise LibraryError(
                f"the object store refuses the service: {REFUSALS[code]} ({code}); "
                "check its SKETCHSHAPE_S3_* and AWS_* variables"
            ) from error
        if code not in harmless:
            raise UnavailableError("the object store is not available; try again later") from error
