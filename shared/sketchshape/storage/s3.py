"""An object store in a bucket. It makes only plain S3 calls, so MinIO or any other S3 store serves."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

import urllib3
from minio import Minio
from minio.error import MinioException, S3Error

from sketchshape.errors import UnavailableError

CONNECTIONS = 32
TIMEOUT = urllib3.Timeout(connect=3, read=60)


class S3Store:
    """See `sketchshape.storage.store.Store`. Keys come in sorted order."""

    def __init__(self, url: str, bucket: str, access_key: str, secret_key: str, region: str) -> None:
        place, retries = urlsplit(url), urllib3.Retry(2, backoff_factor=0.1, status_forcelist=[500, 502, 503, 504])
        pool = urllib3.PoolManager(maxsize=CONNECTIONS, timeout=TIMEOUT, retries=retries)
        self.bucket = bucket
        self.client = Minio(
            place.netloc, access_key, secret_key, secure=place.scheme == "https", region=region, http_client=pool
        )

    def ensure_bucket(self) -> None:
        with _reaching("BucketAlreadyOwnedByYou"):
            if not self.client.bucket_exists(self.bucket):
                self.client.make_bucket(self.bucket)

    def get(self, key: str) -> bytes | None:
        with _reaching("NoSuchKey"):
            response = self.client.get_object(self.bucket, key)
            try:
                return response.read()
            finally:
                response.release_conn()
        return None

    def has(self, key: str) -> bool:
        with _reaching("NoSuchKey"):
            return bool(self.client.stat_object(self.bucket, key))
        return False

    def put(self, key: str, data: bytes) -> None:
        with _reaching():
            self.client.put_object(self.bucket, key, io.BytesIO(data), len(data))

    def delete(self, key: str) -> None:
        with _reaching():
            self.client.remove_object(self.bucket, key)

    def keys(self, prefix: str) -> Iterator[str]:
        return (key for key, _ in self.versions(prefix))

    def versions(self, prefix: str) -> Iterator[tuple[str, str]]:
        with _reaching():
            for item in self.client.list_objects(self.bucket, prefix, recursive=True):
                yield str(item.object_name), str(item.etag)


@contextmanager
def _reaching(*harmless: str) -> Iterator[None]:
    try:
        yield
    except (MinioException, urllib3.exceptions.HTTPError) as error:
        if not (isinstance(error, S3Error) and error.code in harmless):
            raise UnavailableError("the object store is not available; try again later") from error
