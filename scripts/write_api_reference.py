"""Write docs/api.md from the public names' signatures and docstrings.

python scripts/write_api_reference.py
"""

import ast
import importlib
import inspect
import textwrap
from collections.abc import Iterator
from pathlib import Path

from strandwise.hmm import Emission

PAGE = Path(__file__).parent.parent / "docs" / "api.md"
# Each package, and the page that shows it in use.
PACKAGES = {
    "hmm": "library",
    "cpg": "cpg",
    "ancestry": "ancestry",
    "ancestry.painting": "painting",
    "ancestry.simulation": "simulation",
    "gwas": "gwas",
    "evolution": "evolution",
    "coalescent": "coalescent",
    "genes": "genes",
    "topology": "topology",
    "chromatin": "chromatin",
    "conservation": "conservation",
}
OTHERS = {
    "errors": ["InputError", "ImpossibleSequenceError"],
    "formats.model_file": ["read_model", "write_model"],
    "formats.genome": ["read_genome"],
    "formats.annotation": ["read_genes", "read_hints"],
    "formats.bed": ["read_bed", "read_transcription_starts"],
    "formats.proteins": ["read_proteins", "read_labelled_proteins"],
    "formats.sample_table": ["read_populations"],
}
OPENING = """\
# API reference

Written from the docstrings by `scripts/write_api_reference.py`. Coordinates are 0-based and
half-open, logarithms are natural, and `threads` never changes a result. `HMM`, its usual parts,
`read_model`, `write_model` and the errors can also be imported from `strandwise` itself.
"""


def call(name: str, function: ast.FunctionDef) -> str:
    arguments = function.args
    arguments.args = [own for own in arguments.args if own.arg not in ("self", "cls")]
    for argument in (own for own in ast.walk(arguments) if isinstance(own, ast.arg)):
        argument.annotation = None
    returns = ast.unparse(function.returns).strip("'")
    return f"{name}({ast.unparse(arguments)})" + f" -> {returns}" * (returns != "None")


def said(node: ast.AST) -> str:
    return " ".join((ast.get_docstring(node) or "").split())


def members(node: ast.ClassDef, lines: list[str]) -> Iterator[str]:
    for member in node.body:
        if isinstance(member, ast.AnnAssign):
            name, text = member.target.id, lines[member.end_lineno - 1].partition("  # ")[2]
            shown = ast.unparse(member).replace("'", '"')
        elif isinstance(member, ast.FunctionDef):
            name, text = member.name, said(member)
            is_value = any("property" in ast.unparse(own) for own in member.decorator_list)
            shown = name if is_value else call(name, member)
        else:
            continue
        if not name.startswith("_"):
            yield f"- `{shown}`" + f": {text}" * bool(text)


def entry(name: str, value: object) -> str:
    if not callable(value):
        return f"**`{name}`**: a constant."
    source = textwrap.dedent(inspect.getsource(value))
    (node,) = ast.parse(source).body
    if isinstance(node, ast.FunctionDef):
        return f"**`{call(name, node)}`**\n{said(node)}".rstrip()
    makers = [own for own in node.body if getattr(own, "name", "") == "__init__"]
    head = f"**class `{call(name, makers[0]) if makers else name}`**\n{said(node)}".rstrip()
    # Emissions differ only in their parameters, so the methods stand once, under their base.
    inherited = issubclass(value, Emission) and value is not Emission
    listed = [] if inherited else list(members(node, source.splitlines()))
    return "\n\n".join(filter(None, [head, "\n".join(listed)]))


def reference() -> str:
    parts = [OPENING.rstrip()]
    for name in [*PACKAGES, *OTHERS]:
        module = importlib.import_module(f"strandwise.{name}")
        parts.append(f"## `strandwise.{name}`")
        if name in PACKAGES:
            parts.append(f"[Examples]({PACKAGES[name]}.md).")
        parts += [entry(own, getattr(module, own)) for own in OTHERS.get(name) or module.__all__]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), "utf-8")
