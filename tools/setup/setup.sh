# Set-up shared by tools/demo, tools/test, tools/lint and tools/wheel, for Debian and Ubuntu. Each `need_` function looks first,
# and names what it installs. Only apt packages land outside build/.
# shellcheck shell=bash
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."

build=$PWD/build
python=$build/venv/bin/python
export PATH=$build/venv/bin:$PATH:${CUDA_HOME:-/usr/local/cuda}/bin:$build/toolkits/cuda/bin:$build/toolkits/sass/bin

say() { printf '==> %s\n' "$*"; }
have() { command -v "$1" >/dev/null; }

as_root() {
  if ((EUID == 0)); then
    "$@"
  elif have sudo; then
    sudo "$@"
  else
    say "There is no sudo. Run this as root, then try again: $*" >&2
    return 1
  fi
}

# need_apt PACKAGE[:COMMAND]...  A package is not needed if its COMMAND is there already.
need_apt() {
  local entry missing=()
  for entry; do
    [[ $entry == *:* ]] && have "${entry#*:}" && continue
    dpkg-query -W -f '${db:Status-Status}\n' "${entry%:*}" 2>/dev/null | grep -qx installed || missing+=("${entry%:*}")
  done
  ((${#missing[@]})) || return 0
  say "Installing with apt: ${missing[*]}"
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# need_pip REQUIREMENT...
need_pip() {
  local missing
  missing=$("$python" tools/setup/missing_requirements.py "$@")
  [[ -n $missing ]] || return 0
  say "Installing from PyPI into build/venv: ${missing//$'\n'/ }"
  "$python" -m pip install --quiet --disable-pip-version-check --requirement /dev/stdin <<<"$missing"
}

# need_conda NAME SPEC...  Fills build/toolkits/NAME; an interrupted run is taken up again.
need_conda() {
  local folder=$build/toolkits/$1
  shift
  [[ -e $folder/.complete ]] && return
  need_pip py-rattler
  say "Installing from conda-forge into ${folder#"$PWD"/}: $*"
  "$python" tools/setup/conda_create.py "$folder" "$@"
  touch "$folder/.complete"
}

# need_wheels NAME REQUIREMENT...  Fills build/NAME, from which tests make new environments with no network.
need_wheels() {
  local folder=$build/$1
  shift
  [[ -e $folder/.complete && $folder/.complete -nt pyproject.toml ]] && return
  say "Downloading from PyPI into ${folder#"$PWD"/}: the package's dependencies $*"
  "$python" tools/setup/missing_requirements.py --all --project "$@" |
    "$python" -m pip download --quiet --disable-pip-version-check --dest "$folder" --requirement /dev/stdin
  touch "$folder/.complete"
}

need_python() {
  need_apt python3-dev python3-venv ca-certificates
  if [[ ! -x $build/venv/bin/pip ]]; then
    say "Making a Python environment in build/venv"
    python3 -m venv --system-site-packages "$build/venv"
  fi
  need_pip --project --build
}

need_cuda() {
  have nvcc && [[ $(command -v nvcc) != "$build"/* ]] && return
  local version=13.0
  # A program runs only under a driver of its own major version or a later one.
  [[ $(nvidia-smi 2>/dev/null) == *"CUDA Version: 12."* ]] && version=12.9
  need_conda cuda cuda-version=$version cuda-nvcc-impl cuda-cudart-dev cuda-cudart-static cuda-cccl cuda-nvrtc-dev
}

header_packages=(libflatbuffers-dev libfmt-dev libprotozero-dev nlohmann-json3-dev)

need_build_tools() {
  need_apt g++:g++ ninja-build:ninja "${header_packages[@]}"
  need_python
  # sort -C succeeds if the versions are in order.
  printf 'cmake version 3.25\n%s\n' "$(cmake --version 2>/dev/null | head -n 1)" | sort -CV || need_pip 'cmake>=3.25'
  hash -r
  need_cuda
}

need_test_libraries() {
  need_apt libgmock-dev ocl-icd-opencl-dev pocl-opencl-icd
}

# configure OPTION...  Compiles for $CUDAARCHS, or else this machine's GPUs, or else Hopper.
configure() {
  local gpus
  gpus=$(nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null | tr -d . | sort -u | paste -sd ';') ||
    gpus=90
  if have ccache; then
    set -- -DCMAKE_CXX_COMPILER_LAUNCHER=ccache -DCMAKE_CUDA_COMPILER_LAUNCHER=ccache "$@"
  fi
  # A folder that was configured by hand keeps its generator.
  CMAKE_GENERATOR=Ninja cmake -S . -B "$build" --log-level=WARNING -DCMAKE_EXPORT_COMPILE_COMMANDS=ON \
    -DCMAKE_CUDA_ARCHITECTURES="${CUDAARCHS:-$gpus}" -DCUTICTOC_WITH_CUDA=ON -DCUTICTOC_PYTHON=ON \
    -DPython_EXECUTABLE="$python" "$@"
}

configure_for_tests() {
  # With relative paths in the cache, the packaging tests reuse these objects in their copies of the sources.
  export CCACHE_BASEDIR=$PWD CCACHE_SLOPPINESS=locale
  configure -DCUTICTOC_BUILD_TESTS=ON -DCUTICTOC_WITH_OPENCL=ON -DCUTICTOC_WERROR=ON
}

jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
