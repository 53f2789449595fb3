"""Runs the PTX pass for the processes under `cutictoc run --auto`. tools/run/probed_copy.cpp is the other end."""

import os
import socket
import struct
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from cutictoc._languages.kernels import Build, ProbedKernel
from cutictoc._ptx.names import name_of
from cutictoc._ptx.rewrite import Request, copy_with_probes
from cutictoc._ptx.syntax import Module, RefusedError, parse

from .fatbin import ptx_in

_LENGTH = struct.Struct("=Q")
#: A parsed module takes some twenty times the memory of its text.
_KEPT_MODULES = 8


class _Talk:
    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream

    def say(self, *texts: str) -> None:
        for text in texts:
            data = text.encode(errors="surrogateescape")
            self._stream.write(_LENGTH.pack(len(data)) + data)
        self._stream.flush()

    def hear_bytes(self) -> bytes:
        head = self._stream.read(_LENGTH.size)
        if len(head) < _LENGTH.size:
            raise ConnectionResetError
        return self._stream.read(*_LENGTH.unpack(head))

    def hear(self) -> str:
        return self.hear_bytes().decode(errors="replace")

    def hear_numbers(self) -> list[int]:
        return [int(word) for word in self.hear().split()]

    def address_of(self, name: str) -> int:
        self.say("address", name)
        return int(self.hear())


class PassServer:
    def __init__(self) -> None:
        self.kernels: list[ProbedKernel] = []
        #: By process, image and GPU: a module, or why there is none. The one used last comes last.
        self._modules: dict[tuple[int, ...], Module | str] = {}

    @contextmanager
    def serving(self, folder: str) -> Iterator[None]:
        """The caller's signals must be blocked, so that the thread takes none."""
        with socket.socket(socket.AF_UNIX) as listener:
            near = os.open(folder, os.O_PATH)  # A socket's address has no room for a long path.
            try:
                listener.bind(f"/proc/self/fd/{near}/pass")
            finally:
                os.close(near)
            listener.listen(socket.SOMAXCONN)
            threading.Thread(target=self._serve, args=[listener], daemon=True).start()
            try:
                yield
            finally:
                listener.shutdown(socket.SHUT_RDWR)

    def _serve(self, listener: socket.socket) -> None:
        while True:
            try:
                connection, _ = listener.accept()
            except OSError:
                return
            with suppress(OSError, ValueError), connection, connection.makefile("rwb") as stream:
                self._answer(_Talk(stream))  # type: ignore[arg-type]

    def _answer(self, talk: _Talk) -> None:
        symbol = talk.hear()
        process, image, capability, threads = talk.hear_numbers()
        plain = Build(*talk.hear_numbers())
        name = name_of(symbol)
        try:
            request = Request(
                True, name, registers=plain.registers, threads=threads, blocks=plain.blocks, address_of=talk.address_of
            )
            copy = copy_with_probes(self._module(talk, process, image, capability), symbol, request)
        except OSError:
            raise
        except Exception as error:  # The program's kernel must run, whatever the fault.
            reason = str(error) if isinstance(error, RefusedError) else f"of a fault of cutictoc: {error!r}"
            self.kernels.append(ProbedKernel(name.plain, reason))
            talk.say("stop")
            return
        assert copy
        talk.say(*(word for each in copy.constants for word in ("constant", each)), "load", copy.ptx)
        if talk.hear() == "loaded":
            self.kernels.append(ProbedKernel(name.plain, "", plain, Build(*talk.hear_numbers())))
        else:
            message = (talk.hear().splitlines() or ["no message"])[0]
            self.kernels.append(ProbedKernel(name.plain, f"the driver cannot compile its copy: {message}"))

    def _module(self, talk: _Talk, process: int, image: int, capability: int) -> Module:
        key = (process, image, capability)
        found = self._modules.pop(key, None)
        if found is None:
            talk.say("image")
            try:
                found = parse(ptx_in(talk.hear_bytes(), capability))
            except RefusedError as error:
                found = str(error)
        self._modules[key] = found
        for old in [each for each, held in self._modules.items() if isinstance(held, Module)][:-_KEPT_MODULES]:
            del self._modules[old]
        if isinstance(found, str):
            raise RefusedError(found)
        return found
