"""Finds whole-array copies in the text of a compiled program."""

import re


def copies(program, *axes, loops):
    """The copies and selects of arrays with these axes side by side, inside so many loops."""
    parts = re.findall(r"^(ENTRY )?%(\S+) .*\{\n((?:  .*\n)*)\}", program, re.MULTILINE)
    bodies = {name: body for _, name, body in parts}
    shape = rf"\w+\[(?:\d+,)*{','.join(map(str, axes))}[\d,]*\]"
    copy = re.compile(rf"= \(?({shape})(?:\S*|.*\)) (?:copy|copy-start|select)\(")

    def within(name, depth):
        found = copy.findall(bodies[name]) if depth >= loops else []
        for role, names in re.findall(r"(\w+)=(\{%[^}]*\}|%[\w.-]+)", bodies[name]):
            for called in set(re.findall(r"%([\w.-]+)", names)) & bodies.keys():
                found += within(called, depth + (role == "body"))
        return found

    (entry,) = (name for is_entry, name, _ in parts if is_entry)
    return within(entry, 0)
