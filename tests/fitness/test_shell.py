"""Texts arrive in a shell command as they are, and no failure in it is hidden."""

import pickle
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mpiga.fitness.calls import STDERR, STDOUT, CallFailed
from mpiga.fitness.shell import script
from mpiga.fitness.shell.line import CommandLine

PYTHON = f"{shlex.quote(sys.executable)} -S"
PROGRAMS = {
    "crash": "echo 1; kill -SEGV $$",
    "bad": "echo 1; exit 3",
    "raises": f"exec {PYTHON} -c 'print(1); 1 / 0'",
    "chatty": f"exec {PYTHON} -c 'while True: print(1)'",
    "flushing": f"exec {PYTHON} -c 'while True: print(1, flush=True)'",
    "lost": "echo BrokenPipeError >&2; exit 1",
}


@pytest.fixture(scope="module", params=["/bin/sh", "/bin/bash"])
def sh(request, tmp_path_factory):
    """The system's shell, and bash under the name `sh`, as many clusters have it."""
    link = tmp_path_factory.mktemp("bin") / "sh"
    link.symlink_to(request.param)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("mpiga.fitness.shell.line.SH", str(link))
        yield str(link)


@pytest.fixture
def folder(tmp_path):
    for name, code in PROGRAMS.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{code}\n")
        (tmp_path / name).chmod(0o755)
    return tmp_path


def run(command, folder, **names):
    status = pickle.loads(pickle.dumps(CommandLine(command))).run(names, folder)
    return status, (folder / STDOUT).read_bytes().decode()


PLACES = [  # each prints [@], where @ is the text
    "printf '[%s]' @",
    "printf '[%s]' '@'",
    'printf "[%s]" "@"',
    "printf %s [@\\]",
    "v=@; printf '[%s]' \"$v\"",
    "printf %s \"$(printf '[%s]' @)\"",
    'v="$(printf "[%s]" "@")"; printf %s "$v"',
    "v=$(printf %s \"$(printf '[%s]' '@')\"); printf %s \"$v\"",
    "v=`printf '[%s]' @`; printf %s \"$v\"",
    'printf %s "`printf \'[%s]\' \\"@\\"`"',
    "cat <<EOF\n[@]\nEOF",
    "cat <<'EOF' | cat\n[@]\nEOF",
    "cat <<-\\EOF\n\t[@]\n\tEOF\n",
    'cat <<A >/dev/null; cat <<"B"\nit\'s\nA\n[@]\nB',
    "cat <<EOF\n$(printf '[%s]' @)\nEOF",
    "cat <<EOF\n[${unset:-@}]\nEOF",
    'printf %s "$(cat <<EOF\n[@]\nEOF\n)"',
    "printf '[%s]' ${unset:-@}",
    "printf '[%s]' \"${unset:-@}\"",
    'printf "[%s]" "${unset:-"@"}"',
    "v=@@; printf '[%s]' \"${v%@}\"",
    "printf '[%s]' $unset@",
    "# don't @\nprintf '[%s]' @ # \"@",
    "case @ in @) printf '[%s]' @;; *) echo no;; esac",
    "case zz in (@) echo no;; *) printf '[%s]' @; esac",
    "printf %s \"$(case a in a) printf '[%s]' @;; esac)\"",
    "for v in @; do printf '[%s]' \"$v\"; done",
    "f() { printf '[%s]' \"$1\"; }; f @",
    "printf '[%s]' @>out; cat out",
    "sh -c 'printf \"[%s]\" @'",
    "env bash -ec \"printf '[%s]' '@'\"",
    'sh -c \'printf "[%s]" "$1"\' sh @',
    ["sh", "-c", "printf '[%s]' \"@\""],
    ["printf", "[%s]", "@"],
]
PIECES = [*" \t\n\r'\"\\$`;&|*?#~()[]{}<>!=aé1-", "EOF", "done", "$(touch ran)", "`touch ran`"]


@pytest.mark.parametrize("place", PLACES)
@settings(max_examples=20, deadline=None)
@given(text=st.lists(st.sampled_from(PIECES), max_size=6).map("".join))
def test_any_text_arrives_as_it_is(sh, place, text):
    if isinstance(place, str):
        command = place.replace("@", "{{ m }}").replace("%s [{{", "%s \\[{{")
    else:
        command = [part.replace("@", "{{ m }}") for part in place]
    with tempfile.TemporaryDirectory() as name:
        status, printed = run(command, Path(name), m=text)
        assert (status, printed.removesuffix("\n")) == (0, f"[{text}]")
        assert not (Path(name) / "ran").exists()


@pytest.mark.parametrize(
    ("command", "value", "printed"),
    [
        ("cat <<EOF\n{{ m }}\nmore\nEOF", "EOF", "EOF\nmore\n"),
        ("cat <<-'EOF'\n\t{{ m }} $a `b` \\\n\tEOF", "\ta\nEOF", "\ta\nEOF $a `b` \\\n"),
        ("echo {{ m }}>out; cat out", 3, "3\n"),
        ('printf %s "C:\\{{ m }}"', "a b", "C:\\a b"),
        ("echo $(( {{ m }} * (2 + 1) ))", -4, "-12\n"),
        ("awk 'BEGIN { print {{ m }} * 2 }'", 1.25, "2.5\n"),
        ("{{ m }}=5; echo $depth", "depth", "5\n"),
        ("v1=a; echo $v{{ m }}", 1, "a\n"),
        ("v=a; echo $v{{ m }}", "1", "a1\n"),
        ("printf '[%s]' {{ m[0].t }}", [{"t": "1 2"}], "[1 2]"),
        ("eval echo {{ m }}", "a=1", "a=1\n"),
        ('eval "$(echo echo; : {{ m }})"', "a b", "\n"),
        ("printf '[%s]' {{ m }} \"{{ m }}\"", ["a b", 2], "[a b][2][a b 2]"),
        ("printf '[%s]' {{ m | join(' ') }}", [1, 2.5], "[1][2.5]"),
        ("printf '[%s]' {{ m }}", "1 2", "[1 2]"),
        ("echo {{ m }}", 1e-4 / 3, "3.33333333333333e-05\n"),
        (["printf", "[%s]", "{{ m }}", "-{{ m }}"], ["a b", 2], "[a b][2][-a b 2]"),
    ],
)
def test_values_in_particular_places(sh, tmp_path, command, value, printed):
    assert run(command, tmp_path, m=value) == (0, printed)


def test_a_folder_may_hold_spaces_and_quotes(sh, folder):
    here = folder / 'it\'s "a" $folder'
    here.mkdir()
    (folder / "bad").rename(here / "bad")
    assert run('echo "$({{ here }}/bad)" | cat', here, here=here) == (3, "1\n")


@pytest.mark.parametrize(
    "command",
    [
        "eval echo {{ m }}",
        "trap 'echo {{ m }}' EXIT",
        'sh -c "echo $HOME {{ m }}"',
        "sh <<EOF\necho {{ m }}\nEOF",
        "bash -e <<'EOF'\necho {{ m }}\nEOF",
        "echo $(( {{ m }} ))",
        "echo echo {{ m }} | sh",
    ],
)
def test_text_is_refused_where_it_would_be_read_as_code(tmp_path, command):
    with pytest.raises(CallFailed, match="would read it as code"):
        run(command, tmp_path, m="$(touch ran)")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("command", ["echo 'a", 'echo "a', "echo $(a", "if a; then b", "a |", "`a"])
def test_a_command_that_is_cut_short_is_refused(tmp_path, command):
    with pytest.raises(CallFailed, match=r"fitness\.command needs"):
        run(command, tmp_path)


@pytest.mark.parametrize(("program", "status"), [("./crash", -11), ("./bad", 3), ("./raises", 1)])
@pytest.mark.parametrize(
    "command",
    [
        "@",
        "@ | tee log",
        "@ 2>&1 | grep 1 | tail -1",
        "@ | head -1",
        "@ > log\ncp log old",
        "@; echo 1",
        "@; true",
        "@; true || exit $?",
        "@; echo status $?",
        "@; rm -f ./*.log; cd /",
        "@ && echo 1; echo 2",
        "@ | tee log && echo 1",
        "@ | tee log || exit 9",
        "echo $(@)",
        "echo `@`",
        "cat <<EOF\n$(@)\nEOF",
        "(@; echo 1) | cat",
        "exec @ | cat",
        "set -e; @ | cat",
        "for i in 1 2; do @; done; echo 1",
        "f() { @; echo 1; }; f",
        "if @ | grep -q 1; then echo 1; fi",
        "false || @; echo 1",
        "@ & wait",
        "@ & wait $!; echo 1",
    ],
)
def test_a_failure_anywhere_is_reported_with_its_cause(sh, folder, command, program, status):
    assert run(command.replace("@", program), folder)[0] == status


@pytest.mark.parametrize(
    ("command", "status"),
    [
        ("(exit 4); echo 1", 4),
        ("{ echo 1; exit 4; } | cat", 4),
        ("f() { return 4; }; f; echo 1", 4),
        ("grep x absent | wc -l", 2),
        ("./lost | tee log", 1),
        ("echo 1 | grep x", 1),
        ("(set -e; grep -q absent bad; echo 1)", 1),
        ("kill -SEGV $$", -11),
    ],
)
def test_other_failures(sh, folder, command, status):
    assert run(command, folder)[0] == status


def test_a_long_command_is_searched_once_and_not_at_each_step(tmp_path):
    with mock.patch.object(script, "_DIVERTS_ERRORS", wraps=script._DIVERTS_ERRORS) as pattern:
        assert run("echo 1\n" * 100, tmp_path) == (0, "1\n" * 100)
    assert pattern.search.call_count == 1


def test_the_step_that_failed_is_named(folder):
    run("./bad {{ m }} | cat", folder, m="a b")
    assert "`./bad a b` gave status 3. `|| true` allows" in (folder / STDERR).read_text()


@pytest.mark.parametrize(
    "command",
    [
        "yes | head -1",
        "yes | tee /dev/null | head -1 > v && cat v",
        "(yes; yes) | sed 1q",
        "./chatty | head -1",
        "./flushing | head -1",
        "./chatty | awk '{ print; exit }'",
        "./chatty 2>&1 | head -1",
        "{ ./chatty; } 2>&1 | sed 1q",
        "exec > log 2>&1; ./chatty | head -1",
        "sleep 600 & kill $!; wait $!; echo 1",
        "./chatty 2>/dev/null | grep -q 1 && echo found",
        "if ./chatty | grep -q 1; then echo yes; else echo no; fi",
        "./crash || true; echo 2",
        "./crash | tee log || true",
        "(./bad; ./bad; echo 2) || :",
        "./bad && echo 2 || echo 3",
        "for p in ./bad true; do $p && break; done; echo 2",
        "(cd .; ./bad) || echo 9",
        "v=$(./bad) || v=9; echo $v",
        "f() { ./bad; }; f || echo 9",
        "./bad; if [ $? = 3 ]; then echo 9; fi",
        "if ./bad; then echo 2; elif ! ./bad; then echo 3; else echo 4; fi",
        "grep WARN bad | wc -l",
        "n=$(LC_ALL=C grep -c WARN bad); echo $n",
        "[ -f absent ] && echo 1; diff bad crash > d; command -v absent; echo 2",
        "i=0; until [ $i = 2 ]; do i=$((i + 1)); done; echo $i",
        "printf 'a\\nb' | while read -r v; do echo $v; [ $v = b ] && break; done; echo end",
        "sleep 600 & kill $!; echo 1",
        "sleep 600 > log 2>&1 & kill $! && wait; echo 1",
        'echo "a\\nb" {1,2} ${#0} "$#" a#b \\\n c; echo -n x; echo -e y',
        "v=1; cd /; export v; set -- a b; shift; echo $v $PWD $1 # it's",
        "exec 3>&1 > log; echo 1 >&3",
        "echo `echo \\`echo a\\` '\\$b'` $( (echo c) ) \"${u:-'d'}\" '' \"\"",
        "echo a |\n  # why\n  cat &&\n  echo b",
        "cat <<EOF && cat <<'EOF'\n$((1 + 1)) \\$ \"'\nEOF\n$(a) `\nEOF\necho 2",
        "case a in\n  b | a) echo 1 ;;\n  *) ;;\nesac > log; cat log",
        "trap 'echo end' EXIT; set -eu; echo 1; exit 0",
        "ls -A",
    ],
)
def test_a_command_that_works_does_what_the_shell_alone_does(sh, folder, command):
    result = run(command, folder)
    alone = subprocess.run([sh, "-c", command], cwd=folder, capture_output=True, text=True)
    assert result == (0, alone.stdout)


def test_the_syntax_of_bash_works_where_it_is_the_shell(tmp_path, monkeypatch):
    monkeypatch.setattr("mpiga.fitness.shell.line.SH", "/bin/bash")
    command = """
    a=(1 {{ m }}); function f { cat <<< "${a[1]}"; }
    [[ -n {{ m }} && 1 < 2 ]] && f |& cat; (( 0 )); echo $'it\\'s {{ m }}\\x21' &> log; cat log
    for ((i = 0; i < 1; i++)); do time (head -1 <(yes {{ m }})); done
    """
    assert run(command, tmp_path, m="a *") == (0, "a *\nit's a *!\na *\n")
