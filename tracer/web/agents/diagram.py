"""Lays out an agent as the loop that LangChain runs. `agents/diagram.html` draws the result.

The run goes down the left column. Tool calls go up the right one, and jumps take lanes beside.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from tracer.analysis import wording
from tracer.recording.agents import AgentCode, Hook

_WIDTH = 250
_LEFT, _RIGHT = 64, 358
_SPINE, _TOOL_SPINE = _LEFT + _WIDTH // 2, _RIGHT + _WIDTH // 2
_ROW, _CAPTION, _GAP, _PAD = 28, 24, 22, 6
_LANES = {"end": 18, "model": 42, "tools": _LEFT + _WIDTH + 22}


class Box(NamedTuple):
    kind: str
    x: int
    y: int
    width: int
    height: int
    name: str

    @property
    def label(self) -> str:
        room = (self.width - 16) // 7
        return self.name if len(self.name) <= room else f"{self.name[: room - 1]}…"

    @property
    def text_at(self) -> tuple[int, int]:
        if self.kind in ("terminal", "choice", "call"):
            return self.x + self.width // 2, self.y + self.height // 2 + 4
        return self.x + 10, self.y + 16


class Edge(NamedTuple):
    kind: str
    path: str
    title: str = ""


class Label(NamedTuple):
    text: str
    x: int
    y: int
    kind: str = ""


@dataclass
class Diagram:
    code: AgentCode
    height: int = 2
    boxes: list[Box] = field(default_factory=list)
    edges: list[Edge] = field(default_factory=list)
    labels: list[Label] = field(default_factory=list)
    rows: dict[tuple[str, Hook], int] = field(default_factory=dict)
    """The height at which each node hook stands."""

    @property
    def width(self) -> int:
        return (_RIGHT if self.code.tools else _LEFT) + _WIDTH + 8

    @property
    def description(self) -> str:
        """The drawing in words, for a screen reader."""
        steps = [box.name for box in self.boxes if box.kind not in ("terminal", "choice")]
        jumps = [edge.title for edge in self.edges if edge.title]
        return ". ".join([f"Order of hooks: {', '.join(steps)}", *jumps])

    def advance(self, gap: int = _GAP) -> int:
        """Draw an arrow down to where the next thing will stand."""
        self.edges.append(Edge("flow", f"M{_SPINE} {self.height}v{gap - 1}"))
        self.height += gap
        return self.height

    def pill(self, kind: str, name: str, width: int) -> int:
        self.boxes.append(Box(kind, _SPINE - width // 2, self.height, width, 26, name))
        self.height += 26
        return self.height - 13

    def nodes(self, hook: Hook, gap: int = _GAP) -> None:
        if not (names := self.code.order(hook)):
            return
        top = self.advance(gap)
        height = _CAPTION + len(names) * _ROW + _PAD - 4
        self.boxes.append(Box("group", _LEFT, top, _WIDTH, height, hook))
        for place, name in enumerate(names):
            y = top + _CAPTION + place * _ROW
            self.boxes.append(Box("hook", _LEFT + _PAD, y, _WIDTH - 2 * _PAD, _ROW - 4, name))
            self.rows[name, hook] = y + 12
        self.height += height


def svg(code: AgentCode) -> SafeString:
    """The drawing. Its page needs `agents/diagram.css`."""
    return render_to_string("agents/diagram.html", {"diagram": lay_out(code)})


def lay_out(code: AgentCode) -> Diagram:
    drawing = Diagram(code)
    drawing.pill("terminal", "start", 72)
    drawing.nodes("before_agent")
    loop = drawing.height + 16
    reviews = bool(code.order("before_model"))
    drawing.nodes("before_model", 38)
    top = drawing.advance(_GAP if reviews else 38)
    model = _nest(code, "wrap_model_call", code.model or "model", _LEFT, top)
    drawing.boxes += model
    drawing.height += model[0].height
    drawing.nodes("after_model")
    targets = {"model": loop}
    if code.tools:
        targets["tools"] = _tools(drawing, loop)
    targets["end"] = drawing.height + 24
    drawing.nodes("after_agent", 44)
    drawing.advance(_GAP if code.order("after_agent") else 44)
    drawing.pill("terminal", "end", 72)
    drawing.height += 2
    for target, arrival in targets.items():
        _jumps(drawing, target, arrival)
    return drawing


def _nest(code: AgentCode, hook: Hook, call: str, x: int, y: int) -> list[Box]:
    """A call inside its wrap hooks, the first listed outermost."""
    names = code.order(hook)
    layers = [("group", hook), *(("layer", name) for name in names)] if names else []
    inset = min(_PAD, max(1, 36 // (len(layers) or 1)))
    boxes = []
    for depth, (kind, name) in enumerate([*layers, ("call", call)]):
        height = 34 + (len(layers) - depth) * (_CAPTION + inset)
        width = _WIDTH - 2 * depth * inset
        boxes.append(Box(kind, x + depth * inset, y + depth * _CAPTION, width, height, name))
    return boxes


def _tools(drawing: Diagram, loop: int) -> int:
    """Draw the branch to the tools and the way back. Return the height of the branch."""
    code = drawing.code
    name = code.tools[0] if len(code.tools) == 1 else wording.count(len(code.tools), "tool")
    height = _nest(code, "wrap_tool_call", name, 0, 0)[0].height
    drawing.advance(max(_GAP, loop + height + 44 - drawing.height))
    branch = drawing.pill("choice", "tool calls?", 104)
    top = (loop + branch - height) // 2
    drawing.boxes += _nest(code, "wrap_tool_call", name, _RIGHT, top)
    there = f"M{_SPINE + 52} {branch}H{_TOOL_SPINE - 8}q8 0 8 -8V{top + height + 1}"
    back = f"M{_TOOL_SPINE} {top}V{loop + 8}q0 -8 -8 -8H{_SPINE + 2}"
    drawing.edges += [Edge("flow", there), Edge("flow", back)]
    drawing.labels += [
        Label("yes", _SPINE + 62, branch - 6),
        Label("no", _SPINE + 8, branch + 29),
        Label("results", _TOOL_SPINE - 56, loop - 6),
    ]
    return branch


def _jumps(drawing: Diagram, target: str, arrival: int) -> None:
    starts = {
        f"{each.name}.{hook}": drawing.rows[each.name, hook]
        for each in drawing.code.stack
        for hook, source in each.hooks.items()
        if target in source.can_jump_to and (each.name, hook) in drawing.rows
    }
    lane = _LANES[target]
    side, turn = (_LEFT + _WIDTH - _PAD, 6) if target == "tools" else (_LEFT + _PAD, -6)
    # The farthest hook on each side draws the whole way, and the nearer ones join it.
    heights = [arrival, *starts.values()]
    farthest = min(heights), max(heights)
    for hook, y in starts.items():
        down = 6 if arrival > y else -6
        path = f"M{side} {y}H{lane - turn}q{turn} 0 {turn} {down}"
        if y in farthest:
            last = "v4" if target == "tools" else f"q0 {down} 6 {down}H{_SPINE - 2}"
            path += f"V{arrival - down}{last}"
        kind = "jump" if y in farthest else "join"
        drawing.edges.append(Edge(kind, path, f"{hook} can jump to {target}"))
    if starts:
        x, y = (lane - 16, arrival + 16) if target == "tools" else (_LEFT + 8, arrival - 6)
        drawing.labels.append(Label(f"jump to {target}", x, y, "jump"))
