"""An OTLP receiver that can refuse or hang."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        self.server.answering.wait()
        self.server.requests.append((self.path, self.headers, ExportTraceServiceRequest.FromString(body)))
        self.send_response(self.server.status)
        self.end_headers()

    def log_message(self, *_):
        pass


class Collector(HTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Receiver)
        self.environ = {"OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{self.server_port}/"}
        self.requests = []
        self.status = 200
        self.answering = threading.Event()
        self.answering.set()

    @property
    def spans(self):
        return [span for *_, sent in self.requests for span in sent.resource_spans[0].scope_spans[0].spans]
