"""A table of text as Markdown or LaTeX, in which every cell stays text. Its first row is the heading."""

import re
from collections.abc import Sequence

_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"}


def markdown_table(rows: Sequence[Sequence[str]], note: str) -> str:
    head, *body = ([re.sub(r"[\\`*_|<>\[\]&~]", r"\\\g<0>", " ".join(cell.split())) for cell in row] for row in rows)
    lines = [f"| {' | '.join(row)} |\n" for row in [head, ["---", *["--:"] * (len(head) - 1)], *body]]
    return "".join(lines) + "\n" + note.replace("*", r"\*") + "\n"


def latex_table(rows: Sequence[Sequence[str]], note: str) -> str:
    def escaped(cell: str) -> str:
        one_line = " ".join(cell.split())
        return re.sub(r"[\\~^<>|\[*&%$#_{}]", lambda match: _LATEX.get(match[0], "\\" + match[0]), one_line)

    head, *body = (" & ".join(map(escaped, row)) + r" \\" for row in rows)
    lines = [rf"\begin{{tabular}}{{l{'r' * (len(rows[0]) - 1)}}}", r"\hline", head, r"\hline", *body, r"\hline"]
    return "\n".join([*(f"% {line}" for line in note.split("\n")), *lines, r"\end{tabular}", ""])
