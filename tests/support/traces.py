"""Reads a trace with Perfetto's own schema, and checks what Perfetto's importer relies on."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from perfetto.protos.perfetto.trace import perfetto_trace_pb2 as schema

TABLES = ("event_categories", "event_names", "debug_annotation_names")


@dataclass
class Event:
    category: str
    name: str
    track: int
    start: int
    arguments: dict
    flows: list
    end: int | None = None


class Trace:
    def __init__(self, path):
        self.events = []
        self.tracks = {}
        strings = {}
        open_slices = defaultdict(list)
        for packet in schema.Trace.FromString(Path(path).read_bytes()).packet:
            sequence = packet.trusted_packet_sequence_id
            if packet.sequence_flags & schema.TracePacket.SEQ_INCREMENTAL_STATE_CLEARED:
                strings[sequence] = defaultdict(dict)
            for table in TABLES:
                for entry in getattr(packet.interned_data, table):
                    strings[sequence][table][entry.iid] = entry.name
            if packet.HasField("track_descriptor"):
                self.tracks[packet.track_descriptor.uuid] = packet.track_descriptor
            if packet.HasField("track_event"):
                self._add(packet, strings[sequence], open_slices)
        assert not any(open_slices.values())

    def _add(self, packet, strings, open_slices):
        raw = packet.track_event
        assert raw.track_uuid in self.tracks
        if raw.type == schema.TrackEvent.TYPE_SLICE_END:
            open_slices[raw.track_uuid].pop().end = packet.timestamp
            return
        names = strings["debug_annotation_names"]
        arguments = {
            names[each.name_iid]: getattr(each, each.WhichOneof("value"))
            for each in raw.debug_annotations
        }
        category = strings["event_categories"][raw.category_iids[0]]
        name = strings["event_names"][raw.name_iid]
        event = Event(category, name, raw.track_uuid, packet.timestamp, arguments, [*raw.flow_ids])
        self.events.append(event)
        if raw.type == schema.TrackEvent.TYPE_SLICE_BEGIN:
            open_slices[raw.track_uuid].append(event)

    def of(self, *categories):
        return [event for event in self.events if event.category in categories]

    def names(self, *categories):
        return [event.name for event in self.of(*categories)]

    def call_of(self, work):
        """The API call that an arrow leads from to this GPU work, which must not start earlier."""
        (call,) = (each for each in self.of("runtime", "driver") if each.flows == work.flows)
        assert call.arguments["correlation"] == work.arguments["correlation"]
        assert 0 < call.start <= work.start < work.end
        return call
