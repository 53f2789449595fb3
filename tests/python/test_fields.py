"""The classes of `Capture.info` have the fields that host/io/fields.hpp lists, with the same types and defaults."""

import dataclasses
import json
import typing

import pytest

from cutictoc import FormatError, _native
from cutictoc._data import info

#: Valid metadata with a record of each kind, in which every field that can be left out is.
LEAST = {
    "regions": ["a"],
    "sites": [{"region": 0}],
    "devices": [{"id": 0}],
    "launches": [{"id": 0, "device": 0, "roles": [{}]}],
    "measures": [{"id": 0, "device": 0}],
    "value_names": [{}],
    "running": [{}],
    "notes": [{}],
    "binaries": [{}],
    "sources": [{}],
    "line_spans": [{}],
    "ranks": [{"devices": [{"id": 0}], "notes": [{}]}],
    "totals": [{"device": 0, "rank": 0, "regions": [{}]}],
}


def through_cpp(fields):
    metadata = _native.Metadata.from_json(json.dumps({"format_version": _native.FORMAT_VERSION} | fields))
    written = json.loads(metadata.to_json())
    del written["format_version"]
    return written


def records(kind, given, written):
    """Yields each class with what C++ was given for it, and what C++ wrote."""
    yield kind, given, written
    for name, inner in info._nested_records(kind).items():
        if isinstance(written[name], list):
            yield from records(inner, given[name][0], written[name][0])
        else:
            yield from records(inner, {}, written[name])


@pytest.fixture
def found():
    return list(records(info.Info, LEAST, through_cpp(LEAST)))


def test_every_class_has_the_fields_that_cpp_writes(found):
    classes = {each for each in vars(info).values() if dataclasses.is_dataclass(each)}
    assert {kind for kind, _, _ in found} == classes
    for kind, _, written in found:
        assert {field.name for field in dataclasses.fields(kind)} == set(written), kind


def test_types_and_defaults_are_those_of_cpp(found):
    for kind, given, written in found:
        for field in dataclasses.fields(kind):
            if field.name in info._nested_records(kind):
                continue
            value, origin = written[field.name], typing.get_origin(field.type)
            if origin is typing.Literal:
                assert value in typing.get_args(field.type), (kind, field.name)
            else:
                types = [list] if origin is list else typing.get_args(field.type) or [field.type]
                assert type(value) in types, (kind, field.name)
            default = field.default if field.default_factory is dataclasses.MISSING else field.default_factory()
            if field.name not in given and default is not dataclasses.MISSING:
                assert default == value, (kind, field.name)


@pytest.mark.parametrize(
    ("kind", "member", "name"),
    [(info.Site, "sites", "kind"), (info.Device, "devices", "model"), (info.Rank, "ranks", "alignment")],
)
def test_cpp_knows_each_choice(kind, member, name):
    def returned(choice):
        return through_cpp(LEAST | {member: [LEAST[member][0] | {name: choice}]})[member][0][name]

    choices = typing.get_args(kind.__annotations__[name])
    assert tuple(map(returned, choices)) == choices
    with pytest.raises(FormatError, match="one of its known names"):
        returned("other")


def test_the_batches_of_a_stream_add_up_to_a_launchs_shape():
    launch = {"id": 0, "device": 0}
    shape = {"grid": [132, 2, 1], "block": [256, 1, 1], "registers": 40, "occupancy": 0.75}
    parts = ([launch, launch | shape, launch], [], [])
    fields = json.dumps({"format_version": _native.FORMAT_VERSION, "devices": [{"id": 0}]})
    lists = ([json.dumps([each]).encode() for each in part] for part in parts)
    joined = info.info_from_native(_native.Metadata.from_batches(fields, *lists))
    assert joined.launches == [info.Launch(0, 0, **shape)]
    with pytest.raises(FormatError, match="three integers"):
        through_cpp(LEAST | {"launches": [launch | {"grid": [1]}]})


def test_launches_and_measures_cross_with_each_value_in_its_own_field():
    launch = info.Launch(1, 0, 'k",[', 2, 3.5, 4.5, [info.RoleTime(1, 6, 7.5)], 8, [9, 10, 11], [12, 13, 14], 15, 0.25)
    measures = [info.Measure(2, "launches", 0, 1.5, 2.5, 3.5, 4.5), info.Measure(3, "\\]}", 0)]
    given = info.Info(roles=["", "a"], devices=[info.Device(0)], launches=[launch], measures=measures)
    for indent in (None, 2):
        text = json.dumps(json.loads(info.info_to_json(given)), indent=indent)
        assert info.info_from_native(_native.Metadata.from_json(text)) == given


@pytest.mark.parametrize("launches", ["[,]", "[{},]", "[{} {}]", "[{}", "[{}}", "[[]]", "[1]", "{}", '["', "[{]}]"])
def test_a_list_of_launches_that_is_not_one_is_refused(launches):
    with pytest.raises(FormatError):
        _native.Metadata.from_json(f'{{"format_version": 3, "devices": [{{"id": -1}}], "launches": {launches}}}')
