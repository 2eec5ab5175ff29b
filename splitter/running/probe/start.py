"""The probe's entry point: `python start.py REQUEST`. The request and the answer are files in `marshal` format."""

from __future__ import annotations

import faulthandler
import gc
import marshal
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_PACKAGE = "_splitter_probe"
_SHORTEST_SECRET = 8


def main(request_path: str) -> None:
    with open(request_path, "rb") as file:
        request = marshal.load(file)
    with open(request["stacks"], "w") as stacks:
        # This watchdog also ends a hanging import if splitter itself has been killed.
        faulthandler.dump_traceback_later(request["timeout"], file=stacks, exit=True)
        _cache_compiled_code(request["cache"])
        record = _load_recorder()
        _scatter_addresses()
        _prepare_imports(request)
        process = os.getpid()
        failure = _import_modules(request)
        if os.getpid() == process:
            faulthandler.dump_traceback_later(request["timeout"], file=stacks, exit=True)
            printed = _printed_sizes()
            gc.collect()
            gc.disable()
            answer = {"failure": failure} if failure else record(request)
            _write(request["answer"], marshal.dumps({**answer, "printed": printed}, 4))
    # Threads that the import started, and its exit handlers, must not keep the process alive.
    os._exit(0)


def _cache_compiled_code(folder: str) -> None:
    """Shares compiled code between runs, without writing bytecode into the project."""
    loader = sys.modules["_frozen_importlib_external"].SourceFileLoader
    compile_source = loader.source_to_code

    def source_to_code(self: object, data: object, path: str, *args: object, **options: object) -> object:
        if type(data) is not bytes:
            return compile_source(self, data, path, *args, **options)
        cached = os.path.join(folder, format(hash((path, data)), "x"))
        if os.path.exists(cached):
            with open(cached, "rb") as file:
                return marshal.loads(file.read())
        code = compile_source(self, data, path, *args, **options)
        _write(cached, marshal.dumps(code))
        return code

    loader.source_to_code = source_to_code


def _load_recorder() -> Any:
    """Loads the rest of the probe under a private name, and leaves `sys.modules` as it was."""
    present = set(sys.modules)
    package = sys.modules[_PACKAGE] = type(sys)(_PACKAGE)
    package.__path__ = [os.path.dirname(os.path.abspath(__file__))]
    record = __import__(_PACKAGE + ".recording", fromlist=["record"]).record
    for name in set(sys.modules) - present:
        del sys.modules[name]
    return record


def _scatter_addresses() -> None:
    """Leaves random holes in memory, so that an order which depends on addresses varies from run to run."""
    sizes = [*range(16, 400, 16), 1000, 1700] * 40
    filler = [bytes(size) for size in sizes]
    _kept.extend(filler[index] for index, chance in enumerate(os.urandom(len(sizes))) if chance & 1)


_kept: list[bytes] = []


def _prepare_imports(request: dict[str, Any]) -> None:
    real, copy = os.path.join(request["project"], ""), os.path.join(request["root"], "")
    own_folder = os.path.dirname(os.path.abspath(__file__))
    inherited = [entry for entry in sys.path if entry != own_folder]
    # An editable install, or PYTHONPATH, may lead to the project when a scratch copy of it is meant.
    redirected = [
        copy + entry[len(real) :] if (entry + os.sep).startswith(real) and "site-packages" not in entry else entry
        for entry in inherited
    ]
    sys.path[:] = [*request["path"], *redirected]
    sys.argv[:] = ["-c"]
    for name in request["changed"]:
        sys.modules.pop(name, None)


def _import_modules(request: dict[str, Any]) -> dict[str, Any] | None:
    """Returns what went wrong, if anything did."""
    stage = "setup"
    try:
        exec(compile(request["setup"], "<run-setup>", "exec"), {"__name__": "run_setup"})
        stage = "import"
        for name in request["modules"]:
            __import__(name)
    except BaseException as error:
        frames, trace = [], error.__traceback__
        while trace:
            frames.append((trace.tb_frame.f_code.co_filename, trace.tb_lineno))
            trace = trace.tb_next
        if isinstance(error, SyntaxError) and error.filename:
            frames.append((error.filename, error.lineno or 1))
        return {"stage": stage, "type": type(error).__name__, "message": _message_of(error), "frames": frames}
    return None


def _message_of(error: BaseException) -> str:
    """The error's text, without the values of environment variables."""
    try:
        message = str(error)
    except Exception:
        return ""
    for name, value in os.environ.items():
        if len(value) >= _SHORTEST_SECRET and not os.path.isabs(value) and not isinstance(error, ImportError):
            message = message.replace(value, "$" + name)
    return message


def _printed_sizes() -> list[int]:
    """How much the imports wrote to standard output and standard error, which are files."""
    for stream in (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__):
        try:
            stream.flush()  # type: ignore[union-attr]
        except Exception:
            continue
    return [os.fstat(descriptor).st_size for descriptor in _OUTPUTS]


def _write(path: str, content: bytes) -> None:
    draft = path + "." + str(os.getpid())
    with open(draft, "wb") as file:
        file.write(content)
    os.replace(draft, path)


if __name__ == "__main__":
    if sys.hexversion < 0x03090000:
        sys.exit("it is Python " + sys.version.split()[0])
    _OUTPUTS = [os.dup(1), os.dup(2)]
    main(sys.argv[1])
