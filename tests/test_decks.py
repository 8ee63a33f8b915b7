"""Values into input decks and commands."""

import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mpiga.fitness.calls import CallFailed
from mpiga.fitness.templates import CommandTemplate, Template


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_a_float_keeps_every_digit_there_and_back(value):
    deck = Template(b"{{ x }}", "deck").render({"x": value})
    assert float(deck) == value


@given(st.lists(st.sampled_from([b"{ }", b"%", b"${HOME}", b"#{ #}", b"${#a}", b"\r\n", b"\r", b"\n", b"\xe9", b"\\", b"\x0c"])))  # fmt: skip  # noqa: E501
def test_other_bytes_come_through(pieces):
    around = b" ".join(pieces)
    text = (around + b" {{ x }} " + around).decode(errors="surrogateescape")
    assert (
        Template(text.encode(errors="surrogateescape"), "deck")
        .render({"x": 1})
        .encode(errors="surrogateescape")
        == around + b" 1 " + around
    )


def test_a_field_is_filled_or_fails():
    deck = Template(b'{% for t in x %}{{ t | field("8.4f") }}{% endfor %}|', "deck")
    assert deck.render({"x": [1.5, -12.25]}) == "  1.5000-12.2500|"
    with pytest.raises(CallFailed, match=r"deck: 1234\.5000 is too wide"):
        deck.render({"x": [1234.5]})


@given(st.text(" \t\n'\"\\$`;&|*?#~(){}aé1-", min_size=1), st.sampled_from(["", "'", '"']))
def test_the_shell_gets_any_text_as_one_word(text, quote):
    command = CommandTemplate(
        f"# don't\nprintf '[%s]' {quote}{{{{ x }}}}{quote}".encode(), "command"
    )
    assert subprocess.check_output(command.shell({"x": text}), shell=True).decode() == f"[{text}]"
