"""The files in deploy/monitoring, and the far ends of a server's metrics and traces."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from pathlib import Path

import grpc
import yaml
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2, trace_service_pb2_grpc
from prometheus_client.parser import text_string_to_metric_families

ROOT = Path(__file__).parents[2]
FOLDER = ROOT / "deploy" / "monitoring"


def rules():
    groups = yaml.safe_load((FOLDER / "alerts.yaml").read_text())["groups"]
    return [rule for group in groups for rule in group["rules"]]


def dashboard_queries():
    panels = json.loads((FOLDER / "dashboard.json").read_text())["panels"]
    return [target["expr"] for panel in panels for target in panel.get("targets", ())]


def fetch(service, path):
    """A `page` on the metrics port that a service has logged."""
    return page(re.search(r"Serving metrics on port (\d+)", service.log.read_text())[1], path)


def page(port, path):
    """Its status and text."""
    connection = HTTPConnection("127.0.0.1", int(port), timeout=60)
    try:
        connection.request("GET", path)
        response = connection.getresponse()
        return response.status, response.read().decode()
    finally:
        connection.close()


def scrape(service):
    families = text_string_to_metric_families(fetch(service, "/metrics")[1])
    return [sample for family in families for sample in family.samples]


class Collector(trace_service_pb2_grpc.TraceServiceServicer):
    """An OTLP receiver on loopback. `spans` holds pairs of a service's name and a span."""

    def __init__(self):
        self.spans = []
        self.server = grpc.server(ThreadPoolExecutor(2))
        trace_service_pb2_grpc.add_TraceServiceServicer_to_server(self, self.server)
        self.url = f"http://127.0.0.1:{self.server.add_insecure_port('127.0.0.1:0')}"
        self.server.start()

    def Export(self, request, context):
        for batch in request.resource_spans:
            about = {each.key: each.value.string_value for each in batch.resource.attributes}
            spans = (span for scope in batch.scope_spans for span in scope.spans)
            self.spans += [(about["service.name"], span) for span in spans]
        return trace_service_pb2.ExportTraceServiceResponse()
