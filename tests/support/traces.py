"""Reads a trace with Perfetto's own schema, and checks what Perfetto's importer relies on."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from perfetto.protos.perfetto.trace import perfetto_trace_pb2 as schema

TABLES = ("event_categories", "event_names", "debug_annotation_names")
VALUES = "debug_annotation_string_values"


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


class Trace:
    def __init__(self, path, *, killed=False):
        self.events = []
        self.tracks = {}
        strings = {}
        edges = []
        for packet in schema.Trace.FromString(Path(path).read_bytes()).packet:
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


def write_trace(path, events, *, pid=100):
    """Writes format 1 with Perfetto's schema, from (category, name, start, end, arguments)."""
    origin = 10**18
    trace = schema.Trace()
    began = ("tracecup", "trace began", 0, None, {"format_version": 1})
    for category, name, start, end, arguments in [began, *events]:
        trace.packet.add(trusted_packet_sequence_id=pid + 1, sequence_flags=3)
        names = trace.packet.add().interned_data
        names.event_categories.add(iid=1, name=category)
        names.event_names.add(iid=1, name=name)
        event = trace.packet.add(timestamp=origin + start).track_event
        event.type = event.TYPE_INSTANT if end is None else event.TYPE_SLICE_BEGIN
        event.category_iids.append(1)
        event.name_iid = 1
        for iid, (key, value) in enumerate(arguments.items(), 1):
            names.debug_annotation_names.add(iid=iid, name=key)
            kind = "string_value" if isinstance(value, str) else "uint_value"
            event.debug_annotations.add(name_iid=iid, **{kind: value})
        if end is not None:
            trace.packet.add(timestamp=origin + end).track_event.type = event.TYPE_SLICE_END
    Path(path).write_bytes(trace.SerializeToString())
