"""One line of SASS: what it reads, what it writes, and what kind of work it is.

NVIDIA documents the opcodes but not their operands, so these are the regularities of nvdisasm's output. A wide operand
that they miss, such as a tensor instruction's, counts as its first register.
"""

import re
from dataclasses import dataclass

_LINE = re.compile(r"\s*/\*([0-9a-f]+)\*/\s+(@!?\w+)?\s*([A-Z][\w.]*)([^;]*);")
#: Remarks in quotes, and the scheduling that nvdisasm 12.8 prints for sm_120, such as `&wr=0x0 ?trans1`.
_NOTE = re.compile(r'\(\*".*?"\*\)|\s[&?]\S+')
_REGISTER = re.compile(r"(?<![\w.$])(U?[RP])(\d+)\b(\.64)?")
_PREDICATE = re.compile(r"U?P[\dT]$")
_STACK = re.compile(r"\[R1(?:\+(0x\w+))?\]")

_KINDS = {
    "global load": "LDG LD TEX TLD TLD4 SULD",
    "global store": "STG ST SUST",
    "shared load": "LDS LDSM",
    "shared store": "STS STSM STAS",
    "local access": "LDL STL",
    "async copy": "LDGSTS UTMALDG UTMASTG UTMAREDG UBLKCP UBLKRED",
    "atomic": "ATOM ATOMG ATOMS RED REDG",
    "barrier": "BAR MEMBAR SYNCS DEPBAR ARRIVES WARPGROUP UCGABAR_ARV UCGABAR_WAIT FENCE NANOSLEEP",
    "shuffle": "SHFL REDUX MATCH",
    "call": "CALL",
    # The rest is no work.
    "move": "MOV UMOV R2UR LDC ULDC LDCU S2R S2UR CS2R CS2UR P2R R2P BMOV",
    "control": "BRA BRX BSSY BSYNC BREAK WARPSYNC ENDCOLLECTIVE YIELD NOP EXIT RET VOTE VOTEU PMTRIG LDGDEPBAR BPT",
}
_KIND_OF = {opcode: kind for kind, opcodes in _KINDS.items() for opcode in opcodes.split()}
_FLOAT = re.compile(r"U?(F|D|H|MUFU|I2F)")
_INTEGER = re.compile(r"U?(I|VI|LOP|PLOP|LEA|SHF|SEL|PRMT|SGXT|POPC|FLO|BREV|BMSK)")
_LEAVES = {"BRA", "BRX", "EXIT", "RET"}
_WRITES_NOTHING = {"BAR", "BRA", "BRX", "BREAK", "CALL", "EXIT", "NANOSLEEP", "RET", "WARPSYNC"}


@dataclass(frozen=True)
class Instruction:
    address: int
    text: str
    guard: str
    opcode: str
    modifiers: tuple[str, ...]
    sources: tuple[str, ...]  # operands
    writes: tuple[str, ...]  # registers, and stack slots such as "S16"
    reads: tuple[str, ...]
    #: For a move, a select, a spill or a refill: the registers or operands that each of `writes` can become.
    copies: tuple[tuple[str, ...], ...]
    kind: str
    targets: tuple[str, ...]  # labels

    @property
    def reads_clock(self) -> bool:
        """Whether it reads all 64 bits of the clock, as a probe does."""
        return "SR_CLOCKLO" in self.sources and len(self.writes) == 2

    @property
    def reads_active_lanes(self) -> bool:
        return self.opcode in ("VOTE", "VOTEU") and self.sources == ("PT",)

    @property
    def negated(self) -> list[str]:
        """The registers that it subtracts."""
        width = 2 if "64" in self.modifiers else 1
        return [each for source in self.sources if source[0] in "-~" for each in registers(source, width)]

    @property
    def forks(self) -> bool:
        """Whether it is a branch or an exit that a warp may or may not take."""
        return self.opcode in _LEAVES and self.falls_through

    @property
    def decides(self) -> bool:
        """Whether it forks on a condition of the program, and not on whether the warp is converged."""
        return self.forks and {"DIV", "CONV"}.isdisjoint(self.modifiers)

    @property
    def falls_through(self) -> bool:
        conditional = bool(self.guard) or (self.opcode in ("BRA", "EXIT") and bool(self.reads))
        return self.opcode not in _LEAVES or conditional or "DIV" in self.modifiers or "CONV" in self.modifiers


def registers(operand: str, width: int = 1) -> list[str]:
    return [
        f"{file}{int(number) + word}"
        for file, number, pair in _REGISTER.findall(operand)
        for word in range(1 if "P" in file else 2 if pair else width)
    ]


def _written_operands(opcode: str, operands: list[str]) -> int:
    if not operands or opcode in _WRITES_NOTHING or "[" in operands[0]:
        return 0
    if _PREDICATE.match(operands[0]):
        return 2 if len(operands) > 2 else 1
    count = 1
    while count < len(operands) - 1 and _PREDICATE.match(operands[count]):
        count += 1
    return count


def _word(operand: str, word: int) -> str:
    """One 32-bit part of a register, a constant or a stack slot."""
    if stack := _STACK.fullmatch(operand):
        return f"S{int(stack[1] or '0', 16) + 4 * word}"
    if constant := re.fullmatch(r"(c\[0x\w+\])\[(0x\w+|U?RZ)\]", operand):
        return f"{constant[1]}[{(0 if constant[2].endswith('Z') else int(constant[2], 16)) + 4 * word:#x}]"
    return registers(operand, word + 1)[word] if re.fullmatch(r"U?R\d+", operand) else operand


def _kind(opcode: str) -> str:
    if opcode in _KIND_OF:
        return _KIND_OF[opcode]
    if "MMA" in opcode:
        return "tensor"
    if opcode not in ("FLO", "UFLO") and _FLOAT.match(opcode):
        return "float"
    return "integer" if _INTEGER.match(opcode) else "other"


def parse(line: str) -> Instruction | None:
    match = _LINE.match(line)
    if match is None:
        return None
    guard, (opcode, *modifiers), rest = match[2] or "", match[3].split("."), match[4]
    operands = [each.strip().removesuffix(".reuse") for each in _NOTE.sub("", rest).split(",") if each.strip()]
    count = _written_operands(opcode, operands)
    sources = operands[count:]
    width = 4 if "128" in modifiers else 2 if "64" in modifiers else 1
    doubled = "WIDE" in modifiers or (opcode.startswith("CS2") and "32" not in modifiers)
    writes = [each for operand in operands[:count] for each in registers(operand, 2 if doubled else width)]
    reads = registers(guard) + [each for source in sources for each in registers(source, 1 if "[" in source else width)]

    kind = _kind(opcode)
    copied: list[str] = []
    if opcode in ("MOV", "UMOV", "R2UR", "LDC", "ULDC", "LDCU"):
        copied = sources[:1]
    elif opcode in ("SEL", "USEL"):
        copied = sources[:2]
    elif opcode in ("IMAD", "HFMA2") and [source.lstrip("-") for source in sources[:2]] == ["RZ", "RZ"]:
        # The multiplier's pipe has room more often than the one for moves.
        copied, kind = sources[2:3], "move"
    elif opcode in ("LDL", "STL") and _STACK.fullmatch(sources[0]):
        slots = [_word(sources[0], word) for word in range(width)]
        copied = sources[-1:]
        reads = [each for each in reads if each != "R1"] + (slots if opcode == "LDL" else [])
        writes = writes if opcode == "LDL" else slots
    copies = tuple(tuple(_word(each, word) for each in copied) for word in range(len(writes))) if copied else ()

    targets = re.findall(r"\.L_\w+", rest) if opcode in ("BRA", "BRX") else []
    text = " ".join(f"{guard} {match[3]} {_NOTE.sub('', rest)}".split())
    return Instruction(
        int(match[1], 16),
        text,
        guard,
        opcode,
        tuple(modifiers),
        tuple(sources),
        tuple(writes),
        tuple(reads),
        copies,
        kind,
        tuple(targets),
    )
