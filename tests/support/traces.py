"""Reads and writes traces with Perfetto's own schema, and checks what its importer relies on."""

import ctypes
import struct
import zlib
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from perfetto.protos.perfetto.trace import perfetto_trace_pb2 as schema

TABLES = ("event_categories", "event_names", "debug_annotation_names")
VALUES = "debug_annotation_string_values"
FRAME_START = bytes.fromhex("0a2f a20210 82477a76b28d42ba81dc33326d57a079 e2ea0418")
# When a trace of write_trace begins.
ORIGIN = 10**18


@dataclass
class Event:
    category: str
    name: str
    track: int
    start: int
    arguments: dict
    flows: list
    end: int | None = None
    parent: "Event | None" = None


def value_of(annotation, strings):
    kind = annotation.WhichOneof("value")
    value = getattr(annotation, kind)
    return strings[VALUES][value] if kind == "string_value_iid" else value


def packets_in(data):
    """As Perfetto does, it reads compressed packets in the place of the one that holds them."""
    for packet in schema.Trace.FromString(data).packet:
        if packet.compressed_packets:
            yield from packets_in(zlib.decompress(packet.compressed_packets))
        else:
            yield packet


class Trace:
    def __init__(self, path, *, killed=False):
        self.events = []
        self.tracks = {}
        strings = {}
        edges = []
        for packet in packets_in(Path(path).read_bytes()):
            sequence = packet.trusted_packet_sequence_id
            if packet.sequence_flags & schema.TracePacket.SEQ_INCREMENTAL_STATE_CLEARED:
                strings[sequence] = defaultdict(dict)
            for table in TABLES:
                for entry in getattr(packet.interned_data, table):
                    strings[sequence][table][entry.iid] = entry.name
            for entry in getattr(packet.interned_data, VALUES):
                strings[sequence][VALUES][entry.iid] = entry.str.decode(errors="replace")
            if packet.HasField("track_descriptor"):
                self.tracks[packet.track_descriptor.uuid] = packet.track_descriptor
            if packet.HasField("track_event"):
                self._add(packet, strings[sequence], edges)

        # As Perfetto does it: in the order of time, an end closes its track's innermost slice.
        open_slices = defaultdict(list)
        for time, track, event in sorted(edges, key=lambda edge: edge[0]):
            if event:
                event.parent = open_slices[track][-1] if open_slices[track] else None
                open_slices[track].append(event)
            else:
                open_slices[track].pop().end = time
        assert killed or not any(open_slices.values())

    def _add(self, packet, strings, edges):
        raw = packet.track_event
        assert raw.track_uuid in self.tracks
        if raw.type == schema.TrackEvent.TYPE_SLICE_END:
            edges.append((packet.timestamp, raw.track_uuid, None))
            return
        names = strings["debug_annotation_names"]
        arguments = {
            names[each.name_iid]: value_of(each, strings) for each in raw.debug_annotations
        }
        category = strings["event_categories"][raw.category_iids[0]]
        name = strings["event_names"][raw.name_iid]
        event = Event(category, name, raw.track_uuid, packet.timestamp, arguments, [*raw.flow_ids])
        self.events.append(event)
        if raw.type == schema.TrackEvent.TYPE_SLICE_BEGIN:
            edges.append((packet.timestamp, raw.track_uuid, event))

    def of(self, *categories):
        return [event for event in self.events if event.category in categories]

    def names(self, *categories):
        return [event.name for event in self.of(*categories)]

    def process_names(self):
        return sorted(filter(None, (each.process.process_name for each in self.tracks.values())))

    @cached_property
    def _calls_by_flow(self):
        calls = defaultdict(list)
        for call in self.of("runtime", "driver"):
            calls[tuple(call.flows)].append(call)
        return calls

    def call_of(self, work):
        """The API call that an arrow leads from to this GPU work, which must not start earlier."""
        (call,) = self._calls_by_flow[tuple(work.flows)]
        assert call.arguments["correlation"] == work.arguments["correlation"]
        assert 0 < call.start <= work.start < work.end
        return call


def ranges_around(event):
    """The names of the slices that Perfetto draws above it, outermost first."""
    return [*ranges_around(event.parent), event.parent.name] if event.parent else []


def framed(chunk):
    version, run_id = 2, 0
    checksum = ctypes.CDLL("libxxhash.so.0").XXH64
    checksum.argtypes = [ctypes.c_char_p, ctypes.c_size_t, ctypes.c_uint64]
    checksum.restype = ctypes.c_uint64
    numbers = (version, len(chunk), run_id, checksum(chunk, len(chunk), run_id + version))
    return FRAME_START + struct.pack("<IIQQ", *numbers) + chunk


def origin_field(pid):
    """Field 9901, which Perfetto's schema lacks. TrackDescriptor has a number in field 1 too."""
    began = b"\x10" + schema.TrackDescriptor(uuid=ORIGIN).SerializeToString()[1:]
    message = schema.TrackDescriptor(uuid=pid).SerializeToString() + began
    return b"\xea\xea\x04" + bytes([len(message)]) + message


def chunk_of(events, pid=100):
    """Encodes (category, name, start, end, arguments). Every correlation id is also a flow."""
    trace = schema.Trace()
    first = trace.packet.add(trusted_packet_sequence_id=pid + 1, sequence_flags=3)
    first.MergeFromString(origin_field(pid))
    interned = trace.packet.add().interned_data

    def intern(table, **text):
        entries = getattr(interned, table)
        return entries.add(iid=len(entries) + 1, **text).iid

    for category, name, start, end, arguments in events:
        event = trace.packet.add(timestamp=ORIGIN + start).track_event
        event.type = event.TYPE_INSTANT if end is None else event.TYPE_SLICE_BEGIN
        event.category_iids.append(intern("event_categories", name=category))
        event.name_iid = intern("event_names", name=name)
        if "correlation" in arguments:
            event.flow_ids.append(pid << 32 | arguments["correlation"])
        for key, value in arguments.items():
            argument = event.debug_annotations.add()
            argument.name_iid = intern("debug_annotation_names", name=key)
            if isinstance(value, str):
                argument.string_value_iid = intern(VALUES, str=value.encode())
            elif isinstance(value, float):
                argument.double_value = value
            else:
                argument.uint_value = value
        if end is not None:
            trace.packet.add(timestamp=ORIGIN + end).track_event.type = event.TYPE_SLICE_END
    return trace.SerializeToString()


def write_trace(path, events, *, pid=100):
    """Writes a header and one chunk of the events, without any of the tool's own code."""
    began = ("tracecup", "trace began", 0, None, {"format_version": 2})
    Path(path).write_bytes(framed(chunk_of([began], pid)) + framed(chunk_of(events, pid)))
