"""The `spanzoo serve` command."""

import socket

from absl import flags

import spanzoo
from spanzoo.commands.common import MODEL_HELP, define_backend_flag, define_index_flag, open_index
from spanzoo.data.errors import InputError
from spanzoo.server.access import API_KEY_VARIABLE, is_loopback, load_api_key, normalize_origin
from spanzoo.storage.locations import DEFAULT_MODEL, find_model


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string("model", DEFAULT_MODEL, MODEL_HELP, values)
    define_backend_flag(values)
    define_index_flag(values)
    host_help = f"The address to listen on. A non-loopback address requires ${API_KEY_VARIABLE}, or --public."
    flags.DEFINE_string("host", "127.0.0.1", host_help, values)
    flags.DEFINE_integer("port", 8000, "The port to listen on. 0 selects a free port.", 0, 65535, flag_values=values)
    flags.DEFINE_bool("public", False, "Allow serving other machines without an API key.", values)
    origin_help = "Another site whose pages may call the API, such as https://docs.example.org."
    flags.DEFINE_multi_string("allow_origin", [], origin_help, flag_values=values)


def run(values: flags.FlagValues) -> None:
    api_key = load_api_key()
    allowed_origins = [normalize_origin(origin) for origin in values.allow_origin]
    address = _resolve_host(values.host)
    if not (api_key or values.public):
        _check_access_is_private(values.host, address, allowed_origins)
    model_directory = find_model(values.model)
    collection = open_index(values)
    from spanzoo.retrieval.reranker import get_reranker
    from spanzoo.server.app import make_app
    from spanzoo.server.shutdown import GracefulServer

    # Binds before loading the model, so that an invalid --host or --port fails immediately.
    with _open_listening_socket(address, values.port) as listening_socket:
        reader = spanzoo.Reader.load(model_directory, values.backend)
        if collection and collection.rerank:
            get_reranker()  # loads the reranker now, so that the first request doesn't wait for its download
        allowed_hosts = {values.host.lower()} if is_loopback(address) else None
        app = make_app(reader, collection, allowed_hosts, api_key, allowed_origins)
        url_host = f"[{address}]" if ":" in address else address
        print(f"Ready at http://{url_host}:{listening_socket.getsockname()[1]}/", end="")
        print(_describe_access(has_api_key=bool(api_key), is_public=values.public), flush=True)
        GracefulServer(app).run([listening_socket])


def _check_access_is_private(host: str, address: str, allowed_origins: list[str]) -> None:
    hint = f"Set ${API_KEY_VARIABLE} to require a key, or pass --public to serve without one."
    if not is_loopback(address):
        raise InputError(f"With --host={host}, anyone who can connect could use the server and read its index. {hint}")
    if "*" in allowed_origins:
        raise InputError(f"With --allow_origin='*', any web site could use the server and read its index. {hint}")


def _describe_access(has_api_key: bool, is_public: bool) -> str:
    if has_api_key:
        return f" Requests need the key in ${API_KEY_VARIABLE}."
    return " There is no authentication: any client that can connect can send queries." if is_public else ""


def _get_address_family(host: str) -> socket.AddressFamily:
    return socket.AF_INET6 if ":" in host else socket.AF_INET


def _resolve_host(host: str) -> str:
    """Returns the IP address of `host`."""
    # An empty `host` often comes from an unset shell variable, and would bind to all interfaces.
    if not host:
        raise InputError("--host is empty. Omit it, or pass 0.0.0.0 to listen on all interfaces.")
    try:
        *_, socket_address = socket.getaddrinfo(host, None, _get_address_family(host))[0]
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot listen on {host}: {error}. Pass another --host.") from error
    return str(socket_address[0])


def _open_listening_socket(address: str, port: int) -> socket.socket:
    try:
        listening_socket = socket.create_server((address, port), family=_get_address_family(address))
    except OSError as error:
        raise InputError(f"Cannot listen on {address}, port {port}: {error}. Pass another --host or --port.") from error
    # Nagle's algorithm would delay each response body by 40 ms.
    listening_socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listening_socket
