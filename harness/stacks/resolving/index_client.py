"""Downloads an index's page as uv would: with the same proxy, certificates and credentials, and with retries."""

from __future__ import annotations

import os
import ssl
import warnings
from collections.abc import Mapping
from urllib.parse import urlsplit

import requests
from pypi_simple import ACCEPT_JSON_PREFERRED
from requests.adapters import HTTPAdapter
from urllib3.exceptions import InsecureRequestWarning
from urllib3.util import Retry

from harness.stacks.uv.index_credentials import credentials_for
from harness.stacks.uv.pip_settings import PipSettings

_SECONDS_TO_CONNECT, _SECONDS_TO_READ = 15, 60
# Only an HTTP error is retried, after its Retry-After. A host that does not answer would cost a timeout each time.
_RETRIES = Retry(total=4, connect=0, read=0, other=0, status_forcelist=(429, 500, 502, 503, 504), backoff_factor=0.5)


def download_page(url: str, part: range | None = None) -> requests.Response:
    """Get a page. With ``part``, ask for only those bytes of a file, and read none until they are used."""
    headers = {"Accept": ACCEPT_JSON_PREFERRED}
    if part:
        headers = {"Range": f"bytes={part.start}-{part.stop - 1}", "Accept-Encoding": "identity"}
    variables = {**os.environ, **PipSettings.load().variables()}
    with requests.Session() as session, warnings.catch_warnings():
        warnings.simplefilter("ignore", InsecureRequestWarning)  # the user has trusted that host
        for scheme in ("http://", "https://"):
            session.mount(scheme, HTTPAdapter(max_retries=_RETRIES))
        return session.get(
            url,
            headers=headers,
            stream=bool(part),
            auth=credentials_for(url),
            proxies=_proxies(url, variables),
            verify=_authorities(url, variables),
            cert=variables.get("SSL_CLIENT_CERT"),
            timeout=(_SECONDS_TO_CONNECT, float(variables.get("UV_HTTP_TIMEOUT") or _SECONDS_TO_READ)),
        )


def _proxies(url: str, variables: Mapping[str, str]) -> dict[str, str]:
    if requests.utils.should_bypass_proxies(url, no_proxy=None):
        return {}
    names = {"http": "HTTP_PROXY", "https": "HTTPS_PROXY"}
    return {scheme: variables[name] for scheme, name in names.items() if variables.get(name)}


def _authorities(url: str, variables: Mapping[str, str]) -> str | bool:
    """Give the CA certificates for the URL's host, or False if the user has marked that host as trusted."""
    address = urlsplit(url)
    for host in variables.get("UV_INSECURE_HOST", "").split():
        trusted = urlsplit(host if "://" in host else f"//{host}")
        if trusted.hostname == address.hostname and trusted.port in (None, address.port or 443):
            return False
    return (
        variables.get("SSL_CERT_FILE") or variables.get("SSL_CERT_DIR") or ssl.get_default_verify_paths().cafile or True
    )
