"""How many warps of a kernel fit an SM, by its registers. The figures are those of CUDA's cuda_occupancy.h."""

#: An SM has four parts, each with its own registers. A warp gets its registers from one part, 8 a thread at a time.
_PARTS = 4
_REGISTERS_OF_A_PART = 16384
_REGISTER_STEP = 8
_WARP = 32
#: By compute capability. The others hold 48.
_MOST_WARPS = {70: 64, 72: 64, 75: 32, 80: 64, 90: 64, 100: 64, 103: 64}


def most_warps(arch: str) -> int:
    """`arch` is one such as "sm_90a"."""
    return _MOST_WARPS.get(int("".join(filter(str.isdigit, arch))), 48)


def resident_warps(registers: int, arch: str) -> int:
    """The size of a block, and its shared memory, can only lower this."""
    allocated = max(-(-registers // _REGISTER_STEP), 1) * _REGISTER_STEP * _WARP
    return min(_PARTS * (_REGISTERS_OF_A_PART // allocated), most_warps(arch))
