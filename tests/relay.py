"""A TCP relay to a server on loopback, which can be slow or frozen."""

import socket
import threading
import time
from contextlib import suppress
from urllib.parse import urlsplit

VERBS = (b"GET /", b"PUT /", b"HEAD /", b"POST /", b"DELETE /")


class Relay:
    def __init__(self, url, delay=0.0, host="127.0.0.1"):
        """`delay` is the seconds that it adds to each HTTP request. Its `url` stands for the one given."""
        self.delay, self.requests, self.flowing = delay, 0, threading.Event()
        self.target, self.listener = ("127.0.0.1", urlsplit(url).port), socket.create_server((host, 0), backlog=512)
        self.url = url.replace("{}:{}".format(*self.target), f"{host}:{self.listener.getsockname()[1]}")
        self.flowing.set()
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.flowing.set()
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()

    def _accept(self):
        with suppress(OSError):
            while near := self.listener.accept()[0]:
                with suppress(ConnectionError):
                    far = socket.create_connection(self.target)
                    for pair in ((near, far), (far, near)):
                        pair[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                        threading.Thread(target=self._pass_on, args=pair, daemon=True).start()

    def _pass_on(self, source, sink):
        with suppress(OSError):
            while data := source.recv(1 << 16):
                if data.startswith(VERBS):
                    self.requests += 1
                    time.sleep(self.delay)
                self.flowing.wait()
                sink.sendall(data)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)
