"""Tests the API key, `--allow_origin` and `--public`."""

import socket

import pytest

from spanzoo.server.access import normalize_origin
from tests.spanzoo.server.helpers import API_KEY, QUESTION, send_request

AUTHORIZATION = {"Authorization": f"Bearer {API_KEY}"}


def test_every_documented_route_except_health_requires_api_key(protected_url):
    paths = send_request("GET", f"{protected_url}openapi.json").json()["paths"]
    assert len(paths) > 1
    for path, operations in paths.items():
        for method, operation in operations.items():
            route_url = protected_url + path.removeprefix("/")
            needs_key = path != "/health"
            assert ("security" in operation) == needs_key
            assert send_request(method, route_url, json={}).status_code == (401 if needs_key else 200)
            assert send_request(method, route_url, json={}, headers=AUTHORIZATION).status_code in (200, 422)


@pytest.mark.parametrize("value", ["", "Bearer", API_KEY, f"Basic {API_KEY}", f"Bearer {API_KEY}x", "Bearer é"])
def test_incorrect_key_is_rejected(protected_url, value):
    response = send_request("GET", f"{protected_url}documents", headers={"Authorization": value})
    assert (response.status_code, response.headers["WWW-Authenticate"]) == (401, "Bearer")
    assert API_KEY not in response.text


def test_only_the_allowed_origin_gets_cors_headers(url, protected_url, site_url):
    def get_allowed_origin(server_url, origin, headers):
        headers = {"Origin": origin, **headers}
        response = send_request("POST", f"{server_url}search", json={"question": QUESTION}, headers=headers)
        return response.headers.get("Access-Control-Allow-Origin")

    assert get_allowed_origin(protected_url, site_url, AUTHORIZATION) == site_url
    # The 401 response also has the CORS header, so that the allowed site's scripts can read the error.
    assert get_allowed_origin(protected_url, site_url, {}) == site_url
    assert get_allowed_origin(protected_url, "https://other.example", AUTHORIZATION) is None
    assert get_allowed_origin(url, site_url, {}) is None


@pytest.mark.parametrize(
    "origin, expected",
    [("HTTPS://Docs.Example:443/", "https://docs.example"), ("http://[::1]:443", "http://[::1]:443"), ("*", "*")],
)
def test_origin_is_normalized(origin, expected):
    assert normalize_origin(origin) == expected


@pytest.fixture
def requested_addresses(monkeypatch):
    """Records the addresses that the command would listen on. The mock then raises, so that no port is opened."""
    addresses = []

    def record_address(address, **_):
        addresses.append(address[0])
        raise OSError("not listening")

    monkeypatch.setattr(socket, "create_server", record_address)
    monkeypatch.delenv("SPANZOO_API_KEY", raising=False)
    return addresses


@pytest.mark.parametrize(
    "flag, api_key, expected_message",
    [
        ("--host=0.0.0.0", None, "SPANZOO_API_KEY .* --public"),
        ("--host=::", None, "SPANZOO_API_KEY .* --public"),
        ("--allow_origin=*", None, "SPANZOO_API_KEY .* --public"),
        ("--host=0.0.0.0", "", "SPANZOO_API_KEY is empty"),
        ("--host=0.0.0.0", f"{API_KEY} é", "ASCII"),
        ("--allow_origin=docs.example", None, "a scheme and a host"),
        ("--allow_origin=https://docs.example/manual", None, "without a path"),
    ],
)
def test_unsafe_or_invalid_settings_are_rejected_before_listening(
    run_command, monkeypatch, requested_addresses, flag, api_key, expected_message
):
    if api_key is not None:
        monkeypatch.setenv("SPANZOO_API_KEY", api_key)
    with pytest.raises(SystemExit, match=expected_message) as error:
        run_command("serve", flag)
    assert API_KEY not in str(error.value)
    assert requested_addresses == []


def test_key_or_public_flag_allows_other_addresses(run_command, monkeypatch, requested_addresses):
    with pytest.raises(SystemExit, match="not listening"):
        run_command("serve", "--host=0.0.0.0", "--public")
    monkeypatch.setenv("SPANZOO_API_KEY", API_KEY)
    with pytest.raises(SystemExit, match="not listening"):
        run_command("serve", "--host=0.0.0.0")
    assert requested_addresses == ["0.0.0.0", "0.0.0.0"]
