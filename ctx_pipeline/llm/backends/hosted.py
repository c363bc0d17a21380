"""What the providers behind an SDK share: keys, the HTTP exchange, and adapting to a server."""

import functools
import json
import os
import ssl
from collections.abc import Awaitable, Callable
from types import ModuleType
from typing import Any, ClassVar, TypeVar
from urllib.parse import unquote, urlsplit

from ctx_pipeline.errors import BadInputError
from ctx_pipeline.llm.backends.faults import Refusal
from ctx_pipeline.llm.backends.protocol import BatchGoneError, Provider, TransientError, public_url
from ctx_pipeline.llm.env import read_key, scrub
from ctx_pipeline.llm.protocol import FatalCallError, Reply, Request
from ctx_pipeline.llm.settings import ModelSettings

_CONNECT_TIMEOUT_S = 10
_NO_KEY = "no-key"
_T = TypeVar("_T")
Body = dict[str, Any]


class RefusedError(Exception):
    """Carries a server's refusal to the code that can adapt to it."""

    def __init__(self, refusal: Refusal) -> None:
        self.refusal = refusal


class HostedProvider(Provider):
    """Posts bodies through the SDK's client.

    The SDKs' typed methods walk every request and build a model of every reply, which costs more
    CPU than the rest of a call.
    """

    native_tools = True
    default_url: ClassVar[str | None]
    url_variable: ClassVar[str]
    key_variables: ClassVar[tuple[str, ...]]

    def __init__(self, model: str, settings: ModelSettings, note: Callable[[str], None]) -> None:
        super().__init__(model, settings, note)
        url = settings.base_url or os.environ.get(self.url_variable, "").strip() or self.default_url
        if url is None:
            raise BadInputError(f"Set {self.url_variable}, in the environment or in .env.")
        self.url = _checked(url.strip(), "base_url" if settings.base_url else self.url_variable)
        self.rejected: set[str] = set()
        """Parts of a request that this server is known to refuse."""
        self.sdk: Any = None
        self.client: Any = None
        self._variables = (settings.api_key_env,) if settings.api_key_env else self.key_variables

    @property
    def endpoint(self) -> str:
        return public_url(self.url)

    def connect(self, sdk: ModuleType, client: Callable[..., Any]) -> None:
        """Makes the SDK's client, without its hidden retries. The gateway keeps the deadline."""
        url = urlsplit(self.url)
        self.sdk, self._base = sdk, url._replace(netloc=url.netloc.rpartition("@")[2])
        # aiohttp refuses credentials in a URL beside the SDK's own Authorization header.
        login = (unquote(url.username), unquote(url.password or "")) if url.username else None
        self.client = client(
            base_url=self._base.geturl(),
            api_key=self._key(),
            max_retries=0,
            timeout=sdk.Timeout(None, connect=_CONNECT_TIMEOUT_S),
            http_client=sdk.DefaultAioHttpClient(auth=login, verify=_tls()),
        )

    async def close(self) -> None:
        if self.client is not None:
            await self.client.close()

    async def send(self, request: Request) -> Reply:
        while True:
            body = self.body(request)
            try:
                return self.read(request, await self.exchange(body))
            except RefusedError as refused:
                if not self._adapted(request, body, refused.refusal):
                    raise self.error(refused.refusal) from None

    def body(self, request: Request) -> Body:
        """The request in the API's words, without what the server has rejected."""
        raise NotImplementedError

    async def exchange(self, body: Body) -> Any:
        """The server's answer to `body`."""
        raise NotImplementedError

    def reply(self, request: Request | None, answer: Any) -> Reply:
        """Reads a successful answer. One of another shape may raise anything."""
        raise NotImplementedError

    def blamed(self, body: Body, words: str) -> tuple[str, str] | None:
        """The part of `body` that a refusal names and that can be left out, and what to say."""
        raise NotImplementedError

    def read(self, request: Request | None, answer: Any) -> Reply:
        """Reads an answer of status 200, which may still be an error."""
        try:
            return self.reply(request, answer)
        except (AttributeError, LookupError, TypeError, ValueError):
            raise RefusedError(Refusal.read(200, answer)) from None

    def outcome(self, request: Request | None, status: int, answer: Any) -> Reply | Exception:
        """Reads one result of a batch."""
        try:
            if status != 200:
                raise RefusedError(Refusal.read(status, answer))
            return self.read(request, answer)
        except RefusedError as refused:
            refusal = refused.refusal
        # The batch was written before the server's dislikes were known.
        known, self.rejected = self.rejected, set()
        adapted = request is not None and self._adapted(request, self.body(request), refusal)
        self.rejected |= known
        return TransientError(refusal.message, status=status) if adapted else self.error(refusal)

    async def post(self, path: str, body: Body | bytes) -> Any:
        """The JSON that the server answers, or else its text."""
        import httpx2

        content = body if isinstance(body, bytes) else encode(body)
        # Joining a relative path to its base would take the SDK a tenth of a call's CPU.
        url = self._base._replace(path=self._base.path.rstrip("/") + path).geturl()
        sent = self.client.post(url, cast_to=httpx2.Response, content=content)
        return _decode((await self.guarded(sent)).content)

    async def guarded(self, call: Awaitable[_T]) -> _T:
        """Awaits a call of the SDK. Raises RefusedError or TransientError in place of its own."""
        import httpx2

        try:
            return await call
        except self.sdk.APIStatusError as error:
            response = error.response
            refusal = Refusal.read(response.status_code, error.body, response.headers)
            raise RefusedError(refusal) from None
        except (self.sdk.APIConnectionError, httpx2.TransportError) as error:
            cause = scrub(str(error.__cause__ or error))[:160] or "it was closed"
            raise TransientError(f"the connection failed: {cause}") from None

    async def manage(self, call: Awaitable[_T]) -> _T:
        """Awaits a call of the batch API. A refusal that will not pass stops the run."""
        try:
            return await self.guarded(call)
        except RefusedError as refused:
            refusal = refused.refusal
        error = self.error(refusal)
        if refusal.status == 404:
            raise BatchGoneError(refusal.message)
        if isinstance(error, TransientError | FatalCallError):
            raise error
        raise FatalCallError(f"{self.endpoint} refused the batch ({refusal.message}).")

    def error(self, refusal: Refusal) -> Exception:
        """The exception for a refusal."""
        return refusal.error(self.model, self.endpoint, self._variables[0])

    def _adapted(self, request: Request, body: Body, refusal: Refusal) -> bool:
        # llama.cpp reports what it does not support as a 500.
        if refusal.status not in (400, 422, 500, 501) or refusal.overflowed:
            return False
        blamed = self.blamed(body, refusal.words)
        if blamed is None:
            return False
        part, consequence = blamed
        self.rejected.add(part)
        self.note(f"the server rejects {part}, so {consequence}")
        return self.body(request) != body

    def _key(self) -> str:
        key, variable = read_key(*self._variables), self._variables[0]
        needed = self.default_url in (None, self.endpoint) or self.settings.api_key_env
        if key is None and needed:
            raise FatalCallError(f"{self.endpoint} needs a key: set {variable}, or put it in .env.")
        if key and not (key.isascii() and key.isprintable()):
            raise FatalCallError(f"{variable} holds a character that no key has; paste it again.")
        return key or _NO_KEY


def encode(body: object) -> bytes:
    """JSON in UTF-8. Half of a surrogate pair, which servers refuse, becomes a question mark."""
    return json.dumps(body, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")


def whole(text: object) -> str:
    """A server's text as a string that can be written anywhere."""
    return str(text or "").encode(errors="replace").decode()


@functools.cache
def _tls() -> ssl.SSLContext:
    """Reading the certificates costs as much as thirty calls, so clients share the result."""
    import httpx2

    return httpx2.create_ssl_context()


def _decode(content: bytes) -> Any:
    try:
        return json.loads(content)
    except (ValueError, RecursionError):
        text = content.decode(errors="replace")
        return text if text.lstrip().startswith("<") else "the reply is not JSON"


def _checked(url: str, source: str) -> str:
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url
    except ValueError:
        pass
    raise BadInputError(f'{source}: "{public_url(url)}" is not a URL such as http://host:8000/v1')
