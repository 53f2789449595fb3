// The probe in pieces, whose PTX the pass in tools/cutictoc/_ptx pastes into other kernels. None is ever launched.
#define CUTICTOC_ATTACHABLE
#include "kernels/pasted/batch_pieces.cuh"
#include "kernels/pasted/pasted_probe.cuh"

#ifdef __CUDA_ARCH__

namespace cutictoc::detail {

PIECE(piece_begin, const site* kernel = nullptr; GET_WIDE(kernel, "kernel"); const pasted_probe begun(kernel))
PIECE(piece_hold, wait_for_barrier())
PIECE(piece_read_start, PUT_WIDE("clock", read_clock()))
PIECE(piece_read_end, const reading now = read_end(); PUT_WIDE("clock", now.clock); PUT_WIDE("timer", now.timer))
PIECE(piece_record, pasted_probe().record())
PIECE(piece_end_2, pasted_probe().end<2>())
PIECE(piece_end_8, pasted_probe().end<8>())
PIECE(piece_end_31, pasted_probe().end<counter_count>())

}  // namespace cutictoc::detail

#endif
