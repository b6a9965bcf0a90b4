"""A caller of Orchestrator's routes, in plain HTTP."""

from urllib.parse import urlencode

import urllib3

SDK = {"x-uipath-user-agent": "UiPath.Python.Sdk/2.14.44"}


class Orchestrator:
    def __init__(self, url, token, prefix="/org/tenant/orchestrator_"):
        self.base = f"{url}{prefix}/odata/"
        self.token = token

    def send(self, method, path, headers=None, **content):
        headers = {"Authorization": f"Bearer {self.token}", **(headers or {})}
        return urllib3.request(method, self.base + path, headers=headers, retries=False, timeout=30, **content)

    def get(self, path, headers=None, **options):
        return self.send("GET", f"{path}?{urlencode({f'${name}': value for name, value in options.items()})}", headers)

    def add(self, queue="invoices", **data):
        return self.send("POST", "Queues/UiPathODataSvc.AddQueueItem", json={"itemData": {"Name": queue, **data}})

    def bulk(self, commit_type, rows, queue="invoices"):
        body = {"queueName": queue, "commitType": commit_type, "queueItems": rows}
        return self.send("POST", "Queues/UiPathODataSvc.BulkAddQueueItems", json=body)

    def start(self, queue="invoices", headers=None, **data):
        body = {"transactionData": {"Name": queue, **data}}
        return self.send("POST", "Queues/UiPathODataSvc.StartTransaction", headers, json=body)

    def progress(self, key, text):
        return self.send("POST", f"QueueItems({key})/UiPathODataSvc.SetTransactionProgress", json={"progress": text})

    def result(self, key, **result):
        body = {"transactionResult": result}
        return self.send("POST", f"Queues({key})/UiPathODataSvc.SetTransactionResult", json=body)

    def item(self, key):
        return self.get(f"QueueItems({key})").json()

    def listed(self, member="Reference", **options):
        """That member of each item, and the count."""
        response = self.get("QueueItems", **options)
        assert response.status == 200, response.data
        return [item[member] for item in response.json()["value"]], response.json()["@odata.count"]


def refusal(response):
    """The status and the errorCode, of an answer that must have Orchestrator's error shape."""
    assert response.headers["content-type"] == "application/json; charset=utf-8"
    assert response.json().keys() == {"message", "errorCode", "traceId"}
    return response.status, response.json()["errorCode"]
