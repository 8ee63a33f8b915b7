"""Values into input decks."""

import json
import pickle
import re
import sys
import tomllib

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from mpiga.errors import BadInput
from mpiga.fitness.calls import CallFailed
from mpiga.fitness.templates import Template

LONG, SHORT = 1.2345678901234568e-05, "1.23456789012346e-05"
NEAR_JINJA = [b"{ }", b"%", b"${HOME}", b"#{ #}", b"${#a}"]
ODD_BYTES = [b"\r\n", b"\r", b"\n", b"\xe9", b"\\", b"\x0c"]


def filled(text, target="deck", **names):
    template = Template(text.encode(), "deck.template", target)
    return pickle.loads(pickle.dumps(template)).filled(names).decode()


@given(st.floats(allow_nan=False, allow_infinity=False))
@example(sys.float_info.max)
@example(-sys.float_info.max)
@example(-sys.float_info.min)
@example(-0.00012345678901234567)
def test_a_float_keeps_as_many_digits_as_fit_20_characters(value):
    text = filled("{{ x }}", x=value)
    if len(repr(value)) <= 20:
        assert text == repr(value)
    else:
        fitting = [f"{value:.{digits}g}" for digits in range(1, 17)]
        assert json.loads(text) == float([short for short in fitting if len(short) <= 20][-1])
        assert len(text) <= 20 and float(text) == pytest.approx(value, rel=1e-12, abs=0)


@pytest.mark.parametrize(
    "expression",
    [
        "[x, [x]]",
        "[x, x] | join(',')",
        "[x] | map('abs') | map('string') | first",
        "'a=' ~ x * 1",
        "x | string",
        "x | field('>20')",
        "x | replace('q', '')",
        "'q' | replace('q', x)",
        "'%s' % x",
        "'%s %s' % (x, x)",
        "'%(t)s' % layers[0]",
        "'%s' | format(x)",
        "'{} {t}'.format(x, t=x)",
        "'{t}'.format(**layers[0])",
        "layers",
        "layers[0].values() | join(',')",
        "layers[0].items() | map('join', '=') | join(',')",
        "layers | join(',', attribute='t')",
        "layers | tojson",
    ],
)
def test_a_float_fits_however_it_becomes_text(expression):
    text = filled(f"{{{{ {expression} }}}}", x=LONG, layers=[{"t": LONG}])
    assert set(re.findall(r"\d[-\d.e]+", text)) == {SHORT}


def test_a_format_or_a_calculation_gets_every_digit():
    text = filled("{{ '%.16e' % x }} {{ x | field('.16e') }} {{ 1 % x }}", x=LONG)
    assert text.split()[:2] == [repr(LONG)] * 2
    assert float(text.split()[2]) == pytest.approx(1 % LONG, rel=1e-13, abs=0)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-be"])
def test_a_wide_encoding_is_named(encoding):
    with pytest.raises(BadInput, match=r"UTF-16 or UTF-32.*Save it as UTF-8"):
        Template("R1 {{ x }}".encode(encoding), "deck")


@pytest.mark.parametrize(
    "array",
    [
        "{{1, 2, 3}}",
        "{{ 1.5 }}",
        "{{-1}}",
        "{{1/3}}",
        "{{1,2},{3,4}}",
        "{{{1}}}",
        "{{x, x}}",
        '{{"steel"}}',
        "{{true}}",
        "{{}}",
        "{{other}}",
    ],
)
def test_an_arrays_braces_are_not_swallowed(array):
    with pytest.raises(BadInput, match="% raw %"):
        Template(f"gain = {array};".encode(), "deck").check(["x"])
    assert filled(f"{{% raw %}}{array}{{% endraw %}}") == array


def test_constants_with_a_purpose_are_written():
    text = '{{ "{" }}{{ x }}{{ "}" }} {{ "{{a" }} {{ "-" * 3 }} {{ 60 * 60 }} {{2*x}} {{ [x, 2] }}'
    assert filled(text, x=1) == "{1} {{a --- 3600 2 1 2"


def test_a_json_deck_is_json():
    names = {"on": True, "flags": [True, False], "layers": [{"t": 1.5, "m": "é"}], "no": None}
    text = """{"on": {{ on }}, "off": {{ not on }}, "no": {{ no }}, "n": {{ "%d" % on }},
        "flags": {{ flags }}, "joined": [{{ flags | join(", ") }}], "text": "{{ flags }}",
        "layers": {{ layers }}, "again": {{ flags | tojson }}}"""
    more = {"off": False, "n": 1, "joined": [True, False], "again": [True, False]}
    assert json.loads(filled(text, "in/a.JSON", **names)) == names | more | {"text": "true false"}


def test_a_toml_deck_is_toml():
    text = filled('on = {{ on }}\nx = {{ x }}\ns = "a = {{ x }}"', "a.toml", on=False, x=[1, 2.5])
    assert tomllib.loads(text) == {"on": False, "x": [1, 2.5], "s": "a = 1 2.5"}


def test_other_decks_spell_values_as_python_does():
    assert filled("a = {{ x }} {{ y }}", "a.py", x=[True, 2], y=None) == "a = True 2 None"


def test_a_name_counts_as_used_even_if_nothing_is_written():
    assert Template(b"{% set _ = depth %}", "deck").names == {"depth"}


@given(st.lists(st.sampled_from(NEAR_JINJA + ODD_BYTES)))
def test_other_bytes_come_through(pieces):
    around = b" ".join(pieces)
    template = Template(around + b" {{ x }} " + around, "deck")
    assert template.filled({"x": 1}) == around + b" 1 " + around


def test_a_field_is_filled_or_fails():
    deck = Template(b'{% for t in x %}{{ t | field("8.4f") }}{% endfor %}|', "deck")
    assert deck.render({"x": [1.5, -12.25]}) == "  1.5000-12.2500|"
    with pytest.raises(CallFailed, match=r"deck: 1234\.5000 is too wide"):
        deck.render({"x": [1234.5]})
