"""A shell script without what the shell ignores: comments, blank lines and indentation."""

import re

_TOKEN = re.compile(r"""\\.?|\$?\(\(?|\$[{'$#]|<<<|<<-?|[ \t]+|[\w./=-]+|.""")
_HERE_DOCUMENT_WORD = re.compile(r"""[ \t]*((?:'[^']*'|"[^"]*"|\\.|[^ \t;&|<>()'"\\])+)""")
_DIRECTIVES = ("#!", "#SBATCH")
_WORD_BREAKS = " \t;&|"

# What each kind of nesting is closed by, and what can be opened inside it.
_CLOSERS = {"'": "'", "$'": "'", "`": "`", '"': '"', "${": "}", "$(": ")", "(": ")", "((": ")"}
_EXPANSIONS = {"`", "${", "$(", "$(("}
_OPENERS = {
    "": {*_EXPANSIONS, "'", "$'", '"', "(("},
    '"': _EXPANSIONS,
    "${": {*_EXPANSIONS, "'", "$'", '"'},
    "$(": {*_EXPANSIONS, "'", "$'", '"', "((", "("},
    "(": {*_EXPANSIONS, "'", "$'", '"', "((", "("},
    "((": {*_EXPANSIONS, "((", "("},
}
_COMMAND_CONTEXTS = ("", "$(", "(")


class _LostTrackError(Exception):
    """The script uses syntax that this reader could mistake."""


def code_lines(script: str) -> list[str]:
    """A script that cannot be followed to its end is kept whole, so every edit to it counts."""
    lines = script.split("\n")
    reader = _Reader()
    try:
        code = [kept for line in lines if (kept := reader.read(line)) is not None]
    except _LostTrackError:
        return lines
    return lines if reader.nesting or reader.delimiters else code


class _Reader:
    def __init__(self) -> None:
        self.nesting: list[str] = []
        self.delimiters: list[tuple[str, str]] = []  # of here-documents, with the indent allowed
        self.in_here_document = False
        self.continued = False
        self.mid_word = False

    @property
    def context(self) -> str:
        return self.nesting[-1] if self.nesting else ""

    @property
    def in_commands(self) -> bool:
        return self.context in _COMMAND_CONTEXTS

    def read(self, line: str) -> str | None:
        """What counts of a line, or None if nothing does."""
        if self.in_here_document:
            self._close_here_document(line)
            return line
        # After a backslash, a blank line or a comment ends the command, so it has to stay.
        needed = self.continued or not self.in_commands
        if not needed and line.lstrip(" \t").startswith(_DIRECTIVES):
            return line
        code = self._scan(line)
        self.in_here_document = bool(self.delimiters) and self.in_commands and not self.continued
        return code if code or needed else None

    def _close_here_document(self, line: str) -> None:
        delimiter, indent = self.delimiters[0]
        if line.lstrip(indent) == delimiter:
            del self.delimiters[0]
            self.in_here_document = bool(self.delimiters)

    def _scan(self, line: str) -> str:
        self.mid_word &= self.continued
        self.continued = False
        code, space, position = "", "", 0
        while match := _TOKEN.match(line, position):
            token, position = match[0], match.end()
            if self.in_commands and token == "#" and not self.mid_word:
                break
            if self.in_commands and token[0] in " \t":
                space, self.mid_word = " " if code or self.mid_word else "", False
                continue
            if self.context == "'" and token[0] == "\\":
                token, position = "\\", match.start() + 1
            elif self.context in ("'", "$'") and token == "$'":
                token, position = "$", match.start() + 1
            else:
                self._follow(token, line, position)
            code, space = code + space + token, ""
        return code

    def _follow(self, token: str, line: str, position: int) -> None:
        if token == "\\":
            self.continued = True
            return
        if self.in_commands and token in ("<<", "<<-"):
            self._expect_here_document(token, line, position)
        elif token == "case" and self.nesting and self.in_commands:
            raise _LostTrackError  # its patterns close parentheses that they never opened
        elif token == _CLOSERS.get(self.context):
            self.nesting.pop()
        elif token in _OPENERS.get(self.context, ()):
            arithmetic = token.endswith("((") or (token, self.context) == ("(", "((")
            self.nesting += ["(("] * token.count("(") if arithmetic else [token]
        self.mid_word = token not in _WORD_BREAKS

    def _expect_here_document(self, operator: str, line: str, position: int) -> None:
        word = _HERE_DOCUMENT_WORD.match(line, position)
        if word is None:
            raise _LostTrackError
        self.delimiters.append((re.sub(r"""['"\\]""", "", word[1]), "\t" * (operator == "<<-")))
