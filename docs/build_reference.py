"""Write the API reference from the docstrings: python docs/build_reference.py docs/reference.md"""

import inspect
import re
import sys
from functools import partial
from pathlib import Path

import partwise as pw


def signature(function):
    parameters = inspect.signature(function).parameters.values()
    bare = [
        parameter.replace(annotation=parameter.empty) for parameter in parameters if parameter.name != "self"
    ]
    return str(inspect.Signature(bare))


def as_markdown(docstring):
    """A docstring in NumPy's style, with its sections of parameters as lists."""
    introduction, *sections = re.split(r"^(\w[\w ]*)\n-{3,}\n", docstring, flags=re.MULTILINE)
    blocks = [introduction.strip()]
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        body = body.strip("\n")
        if title == "Examples":
            body = f"```pycon\n{body}\n```"
        elif title in ("Parameters", "Attributes", "Returns"):
            body = re.sub(r"^(\S.*)$", r"- `\1`", body, flags=re.MULTILINE)
        blocks += [f"**{title}**", body]
    return "\n\n".join(blocks)


def members(kind):
    """The public methods and properties that partwise itself documents, with their titles."""
    for name, member in inspect.getmembers(kind):
        function = member.fget if isinstance(member, property) else member
        own = inspect.isroutine(function) and str(getattr(function, "__module__", "")).startswith("partwise")
        if own and not name.startswith("_") and function.__doc__:
            yield (
                name,
                name + ("" if isinstance(member, property) else signature(function)),
                inspect.getdoc(function),
            )


def entry(name, described):
    """The section of a public name. `described` says where each method's text first stood."""
    value, repeated = getattr(pw, name), {}
    is_error = inspect.isclass(value) and issubclass(value, Exception)
    blocks = [
        f"## {name}",
        f"`{name}{'' if is_error else signature(value)}`",
        as_markdown(inspect.getdoc(value)),
    ]
    methods = []
    for method, title, docstring in members(value) if inspect.isclass(value) else ():
        if (home := described.setdefault((title, docstring), name)) == name:
            methods += [f"### `{name}.{title}`", as_markdown(docstring)]
        else:
            repeated.setdefault(home, []).append(f"`{method}`")
    blocks += [f"As in [{home}](#{home.lower()}): {', '.join(names)}." for home, names in repeated.items()]
    return "\n\n".join(blocks + methods)


def reference():
    names = sorted(pw.__all__, key=lambda name: (name.islower(), name.lower()))
    index = " · ".join(f"[{name}](#{name.lower()})" for name in names)
    return (
        "\n\n".join(
            [
                "# API reference",
                "`make docs` builds this page from the docstrings.",
                index,
                *map(partial(entry, described={}), names),
            ]
        )
        + "\n"
    )


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(reference(), encoding="utf-8")
