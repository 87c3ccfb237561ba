# shellcheck shell=bash
# Installs what tools/dev needs. Everything but Debian packages goes into the build folder.

venv=${build:?}/venv
oldest_cuda=13000

install_packages() {
  local package missing=()
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian or Ubuntu, so install the equivalents of these yourself: $*" >&2
    return
  fi
  for package in "$@"; do
    dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
  ((EUID == 0)) || apt=(sudo "${apt[@]}")
  echo "Installing ${missing[*]}" >&2
  "${apt[@]}" update >&2
  "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null
}

install_build_tools() {
  install_packages g++ cmake ninja-build python3 python3-venv ca-certificates libcapstone-dev \
    libcli11-dev libdeflate-dev libfmt-dev libgtest-dev liblz4-dev libprotozero-dev libspdlog-dev \
    libzstd-dev libsqlite3-dev libutfcpp-dev libxxhash-dev rapidjson-dev librapidcheck-dev relacy-dev \
    libbz2-dev libcereal-dev libdw-dev libiberty-dev liblzma-dev zlib1g-dev
}

# Installs a requirements file, unless the copy from last time says that it has not changed.
pip_install() {
  local requirements=$1 stamp=$2
  cmp -s "$requirements" "$stamp" && return
  [[ -x $venv/bin/pip ]] || python3 -m venv "$venv"
  echo "Installing $requirements" >&2
  "$venv/bin/pip" install --quiet --disable-pip-version-check -r "$requirements" "${@:3}" >&2
  cp "$requirements" "$stamp"
}

install_python_tools() {
  pip_install tools/requirements/dev.txt "$venv/requirements.txt"
}

# Formatting differs between versions, so version 14 is used wherever the distribution has it.
llvm_tool() {
  command -v "$1-14" || command -v "$1"
}

# Version 22 skips the system's headers, and so takes a third of the time.
tidy_tool() {
  command -v clang-tidy-22 || llvm_tool clang-tidy
}

distribution_lacks() {
  command -v apt-cache >/dev/null && ! apt-cache show "$1" >/dev/null 2>&1
}

install_test_tools() {
  install_packages shellcheck binutils pkgconf python3-venv
  local suffix=-14 tidy=clang-tidy-22
  if distribution_lacks clang-14; then suffix=; fi
  if distribution_lacks "$tidy"; then tidy=clang-tidy$suffix; fi
  install_packages "clang-format$suffix" "$tidy" "clang$suffix" "libclang-rt$suffix-dev"
  install_python_tools
  install_packages openmpi-bin
}

# Into the folder that the first argument names.
install_from_conda_forge() {
  local conda
  if ! conda=$(command -v micromamba || command -v mamba || command -v conda); then
    echo "tools/dev: install micromamba, to get this from conda-forge: ${*:2}" >&2
    return 1
  fi
  "$conda" create --quiet --yes --prefix "$1" --override-channels --channel conda-forge "${@:2}" >&2
}

# The programs that the tests have read our exports. Debian builds Chromium without its trace viewer,
# but has that among Go's sources. nsys comes with Nsight Compute.
install_readers() {
  install_packages chromium-headless-shell golang-1.19-src
  [[ -n ${NSYS:-} || -e $build/nsight/bin/ncu ]] ||
    install_from_conda_forge "$build/nsight" --no-deps nsight-compute=2025.3.1.4
}

# The versions whose stacks are read, and two that must be refused.
install_pythons() {
  local version
  for version in 3.{9..14} 3.14t; do
    local package=python=$version
    [[ $version != *t ]] || package=python-freethreading=${version%t}
    [[ -x $build/pythons/$version/bin/python ]] ||
      install_from_conda_forge "$build/pythons/$version" "$package"
  done
}

is_usable_toolkit() {
  [[ -x $1/bin/nvcc && -f $1/include/cuda.h ]] || return 1
  [[ -f $1/include/cupti.h || -f $1/extras/CUPTI/include/cupti.h ]] || return 1
  (($(awk '/^#define CUDA_VERSION /{print $3+0}' "$1/include/cuda.h") >= oldest_cuda))
}

# Prints the folder of the toolkit for the tests' programs. CUDAToolkit_ROOT=wheels asks for the download.
find_or_download_toolkit() {
  local candidate nvcc
  nvcc=$(readlink -f "$(command -v nvcc)" || true)
  for candidate in "${CUDAToolkit_ROOT:-}" "${CUDA_HOME:-}" "${nvcc%/bin/nvcc}" /usr/local/cuda; do
    [[ $candidate != wheels ]] || break
    if [[ -n $candidate ]] && is_usable_toolkit "$candidate"; then
      echo "$candidate"
      return
    fi
  done
  pip_install tools/requirements/cuda.txt "$build/cuda/requirements.txt" \
    --no-deps --upgrade --target "$build/cuda" || return
  echo "$build/cuda/nvidia/cu13"
}

# Downloads the headers and libraries of a CUDA version such as 12.9, without nvcc, and prints their
# folder. A second argument names another processor.
download_headers() {
  local version=$1 processor=${2:-$(uname -m)}
  local folder=$build/cuda-$version-$processor suffix=-cu12 inside='' tag platforms=()
  local names=(cuda-{cupti,nvcc,profiler-api,runtime} nvtx)
  if [[ $version == 12.* ]]; then
    names+=(cuda-cccl)
  else
    suffix='' inside=/cu13 names+=(cuda-crt)
  fi
  for tag in 1 2010 2014 _2_{17..39}; do platforms+=(--platform "manylinux${tag}_$processor"); done
  mkdir -p "$folder"
  printf "nvidia-%s$suffix==$version.*\n" "${names[@]}" >"$folder/wanted.txt"
  pip_install "$folder/wanted.txt" "$folder/requirements.txt" "${platforms[@]}" --no-compile \
    --no-deps --upgrade --target "$folder" || return
  rm -rf "${folder:?}/nvidia$inside/bin" # That wheel is wanted for a header, and its nvcc cannot run alone.
  echo "$folder/nvidia$inside"
}
