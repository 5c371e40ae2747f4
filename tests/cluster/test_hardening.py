"""The release binary's defences, read off the file."""

import re
import subprocess

import pytest

from harness.paths import tidemark_binary

ALL = {"PIE", "full RELRO", "no executable stack", "fortify", "stack protector", "stack clash"}


def defences(binary):
    def read(*options):
        command = ["readelf", "--wide", *options, binary]
        return subprocess.check_output(command, text=True, errors="replace")

    dynamic, segments, imports = read("--dynamic"), read("--segments"), read("--dyn-syms")
    if re.search(r"__[at]san_init", imports):
        pytest.skip("a sanitizer's build is no release")
    # The compiler leaves one line for each set of options that it was given.
    compilations = re.findall(r"(?:GNU C|clang version).*", read("--string-dump=.debug_str"))
    assert compilations

    def always(option):
        return all(option in line.split() for line in compilations)

    found = {
        "PIE": re.search(r"FLAGS_1.* PIE", dynamic),
        "full RELRO": "GNU_RELRO" in segments and "BIND_NOW" in dynamic,
        "no executable stack": re.search(r"GNU_STACK.* RW +0x", segments),
        "fortify": "__vasprintf_chk" in imports and " vasprintf@" not in imports,
        "stack protector": "__stack_chk_fail" in imports and always("-fstack-protector-strong"),
        "stack clash": always("-fstack-clash-protection"),
    }
    return {name for name, is_there in found.items() if is_there}


def test_the_binary_has_every_defence():
    assert defences(tidemark_binary()) == ALL


def test_a_program_built_without_them_shows_none(tmp_path):
    source = tmp_path / "bare.c"
    source.write_text(
        "#include <stdio.h>\n"
        "int format(char **out, const char *text, va_list rest) {\n"
        "    return vasprintf(out, text, rest);\n"
        "}\n"
        "int main(void) { return 0; }\n"
    )
    options = "-g -D_GNU_SOURCE -no-pie -fno-stack-protector -fno-stack-clash-protection"
    link = "-Wl,-z,norelro,-z,lazy,-z,execstack"
    subprocess.run(["cc", *options.split(), link, source, "-o", tmp_path / "bare"], check=True)
    assert defences(tmp_path / "bare") == set()
