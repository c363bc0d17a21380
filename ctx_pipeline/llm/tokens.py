"""Chooses the tokenizer that counts a model's tokens, without ever hanging on the network."""

import contextlib
import functools
import json
import os
import threading
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import Any, TypeVar

from ctx_pipeline.errors import BadInputError, RunFailedError
from ctx_pipeline.files.atomic import write_atomically
from ctx_pipeline.home import ctx_home
from ctx_pipeline.llm.protocol import Tokenizer
from ctx_pipeline.llm.providers import make_provider
from ctx_pipeline.llm.settings import ModelSettings
from ctx_pipeline.llm.tokenizing import FileTokenizer, TiktokenTokenizer

FALLBACK = "HuggingFaceTB/SmolLM2-360M-Instruct"
_DEFAULT_ENCODING = "o200k_base"
_FORMAT_VERSION = 1
_SILENCE_S, _VOCABULARY_S, _HUB_S = 3.0, 20.0, 60.0
_lock = threading.Lock()
_T = TypeVar("_T")


def tokenizer_for(name: str, settings: ModelSettings) -> Tokenizer:
    """The stated tokenizer, else a local model's own, else tiktoken's or its offline fallback."""
    provider = make_provider(name, settings)
    with _lock:
        if settings.tokenizer is not None:
            return _stated(settings.tokenizer)
        if name.startswith("local/"):
            return _from_file(provider.model)
        return _encoding_or_fallback(_encoding_name(provider.model), ctx_home())


def tokenizer_name(name: str, settings: ModelSettings) -> str:
    """The name of `tokenizer_for`, without reading a vocabulary that was chosen before."""
    if settings.tokenizer is None and not name.startswith("local/"):
        encoding = _encoding_name(make_provider(name, settings).model)
        if remembered := _remembered(_record(encoding, ctx_home())):
            return remembered
    return tokenizer_for(name, settings).name


def _stated(tokenizer: str) -> Tokenizer:
    import tiktoken

    encoding = tokenizer.removeprefix("tiktoken/")
    if encoding not in tiktoken.list_encoding_names():
        return _from_file(tokenizer)
    found = _from_tiktoken(encoding)
    if found is None:
        raise RunFailedError(
            f'The vocabulary of "{encoding}" cannot be downloaded: put it in TIKTOKEN_CACHE_DIR.'
        )
    return found


@functools.cache
def _encoding_name(model: str) -> str:
    import tiktoken

    try:
        return tiktoken.encoding_name_for_model(model)
    except KeyError:
        return _DEFAULT_ENCODING


@functools.cache
def _encoding_or_fallback(encoding: str, home: Path) -> Tokenizer:
    """The choice is remembered: another tokenizer would move every budget, and so every prompt."""
    record = _record(encoding, home)
    if remembered := _remembered(record):
        return _stated(remembered)
    try:
        found = _from_tiktoken(encoding) or _from_file(FALLBACK)
    except (BadInputError, RunFailedError):
        raise RunFailedError(
            f'Neither the vocabulary "{encoding}" nor "{FALLBACK}" can be downloaded: set '
            "TIKTOKEN_CACHE_DIR, or give the model a `tokenizer` folder that holds tokenizer.json."
        ) from None
    with contextlib.suppress(OSError):
        write_atomically(record, json.dumps({"format_version": _FORMAT_VERSION, "use": found.name}))
    return found


def _record(encoding: str, home: Path) -> Path:
    return home / "tokenizers" / f"{encoding}.fallback.json"


def _remembered(record: Path) -> str | None:
    try:
        content = json.loads(record.read_bytes())
        if content["format_version"] > _FORMAT_VERSION:
            raise BadInputError(f"{record}: a newer ctx-pipeline wrote this; upgrade, or delete it")
        return str(content["use"])
    except (OSError, ValueError, LookupError, TypeError):
        return None


def _from_tiktoken(encoding: str) -> Tokenizer | None:
    import tiktoken
    import tiktoken.load

    downloaded: dict[Path, bytes] = {}

    def vocabulary(url: str) -> bytes:
        copy = ctx_home() / "tokenizers" / url.rpartition("/")[2]
        if copy.is_file():
            return copy.read_bytes()
        if os.environ.get("CTX_TIKTOKEN_DOWNLOAD") == "0":
            raise OSError("downloads are switched off")
        downloaded[copy] = _within(_VOCABULARY_S, lambda: _download(url))
        return downloaded[copy]

    # tiktoken's own download has no timeout, and it offers no hook but this function.
    loader: Any = tiktoken.load
    original, loader.read_file = loader.read_file, vocabulary
    try:
        tokenizer = TiktokenTokenizer(tiktoken.get_encoding(encoding))
    except (OSError, ValueError):
        return None
    finally:
        loader.read_file = original
    # tiktoken has checked the hash by now, and its own cache is a temporary folder.
    with contextlib.suppress(OSError):
        for copy, content in downloaded.items():
            write_atomically(copy, content)
    return tokenizer


def _download(url: str) -> bytes:
    import requests

    response = requests.get(url, timeout=_SILENCE_S)
    response.raise_for_status()
    return response.content


def _from_file(name: str) -> Tokenizer:
    place = Path(name).expanduser()
    file = place if place.is_file() else place / "tokenizer.json"
    if not place.exists():
        file = _from_hub(name) / "tokenizer.json"
    if not file.is_file():
        raise BadInputError(f"{name}: holds no tokenizer.json; give the model a `tokenizer`")
    return _read(name, file.absolute(), file.stat().st_mtime_ns)


@functools.cache
def _from_hub(name: str) -> Path:
    from ctx_pipeline.llm.local.hub import resolve

    try:
        return _within(_HUB_S, lambda: resolve(name, ["tokenizer.json"]))
    except TimeoutError:
        raise RunFailedError(f'The hub did not send the tokenizer of "{name}" in time.') from None


@functools.cache
def _read(name: str, file: Path, _changed_at: int) -> Tokenizer:
    try:
        return FileTokenizer(name, file)
    except Exception as error:
        raise BadInputError(f"{file}: is not a tokenizer ({error})") from None


def _within(seconds: float, work: Callable[[], _T]) -> _T:
    """Raises TimeoutError at the deadline. A daemon thread, as a stuck look-up cannot be ended."""
    outcome: Future[_T] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return outcome.result(seconds)
