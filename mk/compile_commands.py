"""Turns the commands that make prints into a compilation database, for editors and clangd."""

import json
import os
import re
import sys

COMPILES = re.compile(r" (\S+\.(?:c|cc|cu)) (?:-\S+ )*-o ")

commands = sys.stdin.read().replace("\\\n", "").splitlines()
entries = [
    {"directory": os.getcwd(), "file": source[1], "command": command}
    for command in commands
    if (source := COMPILES.search(command))
]
print(json.dumps(entries, indent=2))
