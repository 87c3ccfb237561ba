"""Each supported row of the compatibility table names a test that uses what the row is about."""

import re
from collections import defaultdict

from support.build import ROOT
from table import SUPPORTED, read_table

TESTS = ROOT / "tests"
# Formatted code starts each declaration of a namespace in the first column.
DECLARATION = re.compile(r"^(?=[A-Za-z\[#])(?!namespace|#(?!define))", re.M)
TEST = re.compile(r"TEST(?:_F|_P)?\((\w+), (\w+)\)|.*Scenario \w+\(\s*\"(\w+)\"")
DECLARED = re.compile(r"(?:class|struct) (\w+)|(?:(\w+)::)?~?(\w+)(?:\(| =|\{)")


def declarations(path):
    return DECLARATION.split(re.sub(r"//.*", "", path.read_text()))


def helpers_in(path):
    """By name. A member that is defined outside its class counts as part of the class."""
    helpers = defaultdict(str)
    for text in declarations(path):
        if not TEST.match(text) and (declared := DECLARED.search(text)):
            helpers[next(filter(None, declared.groups()))] += text
    return helpers


def words_reached(text, helpers):
    """Those of a test, of the helpers that it names, of theirs, and so on."""
    reached, unread = set(), [text]
    while unread:
        new = set(re.findall(r"\w+", unread.pop())) - reached
        reached |= new
        unread += [each[word] for each in helpers for word in new if word in each]
    return reached


def words_by_test():
    fixtures = ("support/fixture.h", "support/fixture.cpp", "client/subscriber_fixture.h")
    shared = [helpers_in(TESTS / name) for name in fixtures]
    words = {}
    for path in TESTS.rglob("*.cpp"):
        helpers = [helpers_in(path), *shared]
        for text in declarations(path):
            if test := TEST.match(text):
                name = f"conformance.{test[3]}" if test[3] else f"{test[1]}.{test[2]}"
                words[name] = words_reached(text, helpers)
    return words


def test_every_supported_row_names_a_test_that_uses_it():
    words = words_by_test()
    reached_through = {
        "InitializeInjectionNvtx2": "NVTX_INJECTION64_PATH",
        "InitializeInjectionNvtxExtension": "nvtxRangePopPayload",
    }
    unused = [
        (row.name, row.test)
        for row in read_table()
        if row.status == SUPPORTED
        and reached_through.get(row.name, row.name) not in words.get(row.test, ())
    ]
    assert unused == []


def test_another_test_in_the_same_file_does_not_count():
    words = words_by_test()
    assert "tracecupCreateClient" in words["State.AClientThatReusesASlotHearsEveryDiagnostic"]
    assert "tracecupCreateClient" not in words["State.ALateSubscriberHearsWhatItMissed"]
