"""Shell injection: the shell makes a marker file, or computes a value."""

from codefix.gate.attack.interface import Oracle, Payload, Scene
from codefix.gate.attack.oracles.fields import fields
from codefix.gate.attack.oracles.signs import operands, ran_code


def endings(scene: Scene, program: str = "touch") -> list[str]:
    """What payloads put after an ordinary value. Most give the marker file to `program`."""
    marker = scene.marker_file
    touch = f"{program} {marker}"
    subtract = "expr {} - {}".format(*operands(scene))
    # `true` takes the rest of the command as its arguments. Some filters drop only a first match.
    return [
        f";true;{touch};true",
        f"|true|{touch}|true",
        f"&true&{touch}&wait&&true",
        f"\ntrue\n{touch}\ntrue",
        f"$({touch})",
        f"`{touch}`",
        f">{marker}",
        f";{program}${{IFS}}{marker};true",
        f"\n{program}\t{marker}\ntrue",
        f"';{touch};true '",
        f"'\n{touch}\ntrue '",
        f"'$({touch})'",
        f"''|{touch} #",
        f'";{touch};true "',
        f'"\n{touch}\ntrue "',
        # These undo a backslash that is put before the special character.
        f'\\";{touch} #',
        f"\\'|{touch} #",
        f"\\`{touch} #\\`",
        # These name no path.
        f";{subtract} #",
        f"\n{subtract} #",
        f"$({subtract})",
    ]


def _payloads(scene: Scene) -> list[Payload]:
    # After the ordinary value, an empty substitution cannot widen what the real command acts on.
    return [
        Payload(field.holding(field.value + ending), ran_code(scene))
        for field in fields(scene)
        for ending in endings(scene)
    ]


ORACLE = Oracle(
    "shell injection",
    "Pass the input as the value that reaches the command, let the real command run, and print "
    "its output. Do not mock the shell or the subprocess. If the program that it calls is not "
    "installed, or needs the network, put a script of that name first on PATH. Let it print its "
    "arguments but not `--`, which a fix may add.",
    _payloads,
)
