"""The man page and the completions, in man and in the real shells."""

import re
import shlex
import subprocess

import pytest
from machines import output

# zsh completes only on a terminal. This types a line in one, and prints what compadd is offered.
ZSH = r"""
zmodload zsh/zpty
zpty shell zsh -f -i
zpty -w shell "PS1=; fpath=(${(q)1} \$fpath); autoload compinit; compinit -u -D"
zpty -w shell 'compadd() {
    if [[ ${@[1,(i)(-|--)]} == *-[OAD]\ * ]]; then builtin compadd "$@"; return; fi
    local -a found; builtin compadd -A found "$@"; print -l "" MATCH=$^found; builtin compadd "$@"
}; finish() { print; print FIN"ISHED" }; zle -N finish; bindkey "^G" finish'
zpty -w -n shell "$2"$'\t\C-g'
zpty -r -m shell seen '*FINISHED*'
print -r -- "$seen"
"""


def complete(built, shell, line):
    share = built.unpacked / "usr/share"
    if shell == "zsh":
        (functions,) = share.glob("zsh/*")
        return set(
            re.findall(r"^MATCH=(\S+)", output("zsh", "-fc", ZSH, "-", functions, line), re.M)
        )
    if shell == "fish":
        script = "source $argv[1]; complete --do-complete $argv[2]"
        file = share / "fish/vendor_completions.d/tidemark.fish"
        found = output("fish", "--no-config", "-c", script, file, line)
        return {row.split("\t")[0] for row in found.splitlines()}
    script = f"""source "$1"; COMP_WORDS=({shlex.join(line.split(" "))})
                 COMP_CWORD={line.count(" ")}; _tidemark; printf '%s\n' "${{COMPREPLY[@]}}" """
    return set(
        output("bash", "-c", script, "-", share / "bash-completion/completions/tidemark").split()
    )


def helps(binary, path=("tidemark",)):
    text = output(binary, *path[1:], "--help")
    yield " ".join(path), text
    for name in subcommands(text):
        yield from helps(binary, (*path, name))


def subcommands(text):
    return set(
        re.findall(r"^  ([a-z]\S*)", text.partition("\nCommands:\n")[2].split("\n\n")[0], re.M)
    )


def options(text):
    return set(re.findall(r"^  (?:-\w, |    )(--[a-z0-9-]+)", text, re.M))


def test_the_man_page_has_every_command_and_option(built):
    page = built.unpacked / "usr/share/man/man1/tidemark.1.gz"
    command = ["env", "MANWIDTH=120", "man", "--warnings", "--local-file", page]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stderr == ""
    _, *parts = re.split(r"^   (tidemark(?: [a-z-]+)+).*\n", done.stdout, flags=re.M)
    sections = dict(zip(parts[::2], parts[1::2], strict=True))
    _, *commands = helps(built.binary)
    assert set(sections) == {path for path, _ in commands}
    for path, text in commands:
        assert options(text) - {"--help"} <= set(re.findall("--[a-z0-9-]+", sections[path]))


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_a_shell_completes_commands_options_choices_and_paths(built, shell, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "node.properties").touch()
    texts = dict(helps(built.binary))
    for path in "tidemark", "tidemark topic":
        assert complete(built, shell, f"{path} ") == subcommands(texts[path])
    for path in "tidemark produce", "tidemark topic create", "tidemark bench produce":
        assert complete(built, shell, f"{path} t --") == options(texts[path])
    assert complete(built, shell, "tidemark produce t -z ") == {
        "none",
        "gzip",
        "snappy",
        "lz4",
        "zstd",
    }
    assert complete(built, shell, "tidemark serve no") == {"node.properties"}
    assert complete(built, shell, "tidemark topic describe no") == set()
