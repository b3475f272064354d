"""librdkafka's mock cluster, which speaks the real protocol on loopback, and kcat as its client."""

import ctypes
import json
import struct
import subprocess
import threading
from ctypes import c_char_p, c_int, c_size_t, c_void_p
from socketserver import StreamRequestHandler, ThreadingTCPServer

from harness import run

# Kinds of request.
PRODUCE, FETCH, METADATA, FIND_COORDINATOR, DESCRIBE_GROUPS, LIST_GROUPS = 0, 1, 3, 10, 15, 16
SASL_HANDSHAKE, API_VERSIONS, CREATE_TOPICS, SASL_AUTHENTICATE = 17, 18, 19, 36

# For a source. The mock takes 3 s to form a group, and a session less 1 s to rebalance it.
QUICK = {"session.timeout.ms": 3000, "heartbeat.interval.ms": 200, "fetch.wait.max.ms": 20}


def _library():
    library = ctypes.CDLL("librdkafka.so.1")
    for name, result, *parameters in [
        ("conf_new", c_void_p),
        ("conf_set", c_int, c_void_p, c_char_p, c_char_p, c_char_p, c_size_t),
        ("new", c_void_p, c_int, c_void_p, c_char_p, c_size_t),
        ("destroy", None, c_void_p),
        ("mock_cluster_new", c_void_p, c_void_p, c_int),
        ("mock_cluster_destroy", None, c_void_p),
        ("mock_cluster_bootstraps", c_char_p, c_void_p),
        ("mock_topic_create", c_int, c_void_p, c_char_p, c_int, c_int),
        ("mock_broker_set_down", c_int, c_void_p, c_int),
        ("mock_broker_set_rtt", c_int, c_void_p, c_int, c_int),
        ("mock_broker_set_up", c_int, c_void_p, c_int),
        ("mock_push_request_errors_array", None, c_void_p, ctypes.c_int16, c_size_t, c_void_p),
    ]:
        function = getattr(library, f"rd_kafka_{name}")
        function.restype, function.argtypes = result, parameters
    return library


class Cluster:
    """One broker. It keeps only about 4 MB of each partition."""

    def __init__(self):
        self._library = library = _library()
        settings = library.rd_kafka_conf_new()
        library.rd_kafka_conf_set(settings, b"log_level", b"0", None, 0)
        self._handle = library.rd_kafka_new(0, settings, None, 0)
        self._cluster = library.rd_kafka_mock_cluster_new(self._handle, 1)
        self.address = library.rd_kafka_mock_cluster_bootstraps(self._cluster).decode()
        secret = {
            "type": "kafka",
            "bootstrapServers": self.address,
            "securityProtocol": "PLAINTEXT",
        }
        self.secret = {"TURBO_SECRET_KAFKA": json.dumps(secret)}

    def stop(self):
        self._library.rd_kafka_mock_cluster_destroy(self._cluster)
        self._library.rd_kafka_destroy(self._handle)

    def create_topic(self, topic, partitions):
        assert not self._library.rd_kafka_mock_topic_create(
            self._cluster, topic.encode(), partitions, 1
        )

    def go_down(self):
        self._library.rd_kafka_mock_broker_set_down(self._cluster, 1)

    def come_up(self):
        self._library.rd_kafka_mock_broker_set_up(self._cluster, 1)

    def delay(self, milliseconds):
        """Holds back every reply."""
        self._library.rd_kafka_mock_broker_set_rtt(self._cluster, 1, milliseconds)

    def refuse(self, request, *codes):
        """Answers the next requests of a kind with these error codes."""
        errors = (c_int * len(codes))(*codes)
        self._library.rd_kafka_mock_push_request_errors_array(
            self._cluster, request, len(codes), errors
        )

    def kcat(self, *arguments, stdin="", binary=False):
        command = ["kcat", "-b", self.address, *arguments]
        done = subprocess.run(command, capture_output=True) if binary else run(command, stdin)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def produce(self, topic, rows, op=None):
        """Each row is an object, whose `id` is the message's key, or else the message's text."""
        lines = [f"{r['id']}|{json.dumps(r)}\n" if isinstance(r, dict) else f"|{r}\n" for r in rows]
        header = ["-H", f"dbz.op={op}"] if op else []
        self.kcat("-P", "-t", topic, "-K|", *header, stdin="".join(lines))

    def messages(self, topic):
        """All that the topic holds, as objects with partition, key, headers and payload."""
        lines = self.kcat("-C", "-t", topic, "-Jeq", "-X", "fetch.wait.max.ms=10").split("\n")
        return [json.loads(line) for line in lines if line]


class Doorman(ThreadingTCPServer):
    """What the mock cluster lacks: TLS, SASL, CreateTopics and lists of groups.

    It has no topics, refuses every login, and keeps the last request of each kind. It hangs up on
    the first requests of the kinds in `cuts`, once for each time that a kind is listed.
    """

    daemon_threads = True

    def __init__(self, tls=None, cuts=()):
        super().__init__(("127.0.0.1", 0), _Visit)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        port = self.server_address[1]
        self.address, self.requests = f"127.0.0.1:{port}", {}
        self.cuts = list(cuts)
        versions = {METADATA: 1, SASL_HANDSHAKE: 1, CREATE_TOPICS: 4, SASL_AUTHENTICATE: 1}
        versions |= {FIND_COORDINATOR: 0, DESCRIBE_GROUPS: 0, LIST_GROUPS: 0}
        offered = b"".join(
            struct.pack(">hhhb", kind, 0, last, 0) for kind, last in versions.items()
        )
        self.replies = {
            API_VERSIONS: struct.pack(">hb", 0, len(versions) + 1) + offered + bytes(5),
            METADATA: struct.pack(">iih9sihii", 1, 1, 9, b"127.0.0.1", port, -1, 1, 0),
            FIND_COORDINATOR: struct.pack(">hihi", 15, -1, 0, -1),
            SASL_HANDSHAKE: struct.pack(">hih5s", 0, 1, 5, b"PLAIN"),
            SASL_AUTHENTICATE: struct.pack(">hh12siq", 58, 12, b"Login failed", 0, 0),
        }
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def add_topic_and_member(self, topic, group):
        def strings(*texts):
            return b"".join(struct.pack(">h", len(text)) + text.encode() for text in texts)

        one, fine = struct.pack(">i", 1), bytes(2)
        partition = fine + struct.pack(">6i", 0, 1, 1, 1, 1, 1)
        described = fine + strings(group, "Stable", "consumer", "range")
        member = strings("member", "turbo", "/127.0.0.1") + bytes(8)
        self.replies[METADATA] = self.replies[METADATA][:-4] + one + fine + strings(topic)
        self.replies[METADATA] += b"\0" + one + partition
        self.replies[LIST_GROUPS] = fine + one + strings(group, "consumer")
        self.replies[DESCRIBE_GROUPS] = one + described + one + member

    def __exit__(self, *failure):
        self.shutdown()
        self.server_close()


class _Visit(StreamRequestHandler):
    def handle(self):
        while size := self.rfile.read(4):
            request = self.rfile.read(int.from_bytes(size, "big"))
            kind = int.from_bytes(request[:2], "big")
            self.server.requests[kind] = request
            if kind in self.server.cuts:
                self.server.cuts.remove(kind)
                return
            reply = request[4:8] + self.server.replies[kind]
            self.wfile.write(len(reply).to_bytes(4, "big") + reply)
