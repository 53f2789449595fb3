#pragma once

#include "tests/stand_in_cuda/driver/state.hpp"

namespace stand_in {

/// Unlike a call of the driver, one of the runtime leaves its failure as the thread's last error.
template <class Body>
cudaError_t runtime_call(Body body) {
  const cudaError_t status = status_of(body);
  if (status != cudaSuccess) own_thread().last_error = status;
  return status;
}

}  // namespace stand_in
