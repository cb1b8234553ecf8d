"""Ways to use the play page: in a browser's tab, or by a bare request."""

import http.client
import json
from urllib.parse import urlsplit

JSON = {"Content-Type": "application/json"}


def settled(page):
    """The status, once no answer is awaited."""
    page.wait_for_selector('body[aria-busy="false"]')
    return page.inner_text("#status")


def click(page, selector):
    page.locator(selector).last.click()
    return settled(page)


def post(site, number, question, body=None, headers=JSON, **fields):
    connection = http.client.HTTPConnection(urlsplit(site).netloc)
    path = f"/api/agents/{number}/{question}"
    connection.request("POST", path, json.dumps(fields) if body is None else body, headers)
    with connection.getresponse() as response:
        return response.status, json.load(response)
