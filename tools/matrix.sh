# shellcheck shell=bash
# tools/dev matrix: the tests that need no GPU, with the headers of each CUDA version.

cuda_versions=(12.1 12.6 12.8 12.9 13.0 13.1 13.2 13.3 13.4 13.5)

# Arguments after the folder go to CMake.
configure_unoptimised() {
  local nvcc
  nvcc=$(find_or_download_toolkit)/bin/nvcc
  cmake -S . -B "$1" -G Ninja -DCMAKE_BUILD_TYPE=Dev -DTRACECUP_UNITY=ON -DTRACECUP_WERROR=ON \
    -DNVCC="$nvcc" "${@:2}"
}

build_unoptimised() {
  configure_unoptimised "$@"
  cmake --build "$1" --parallel "$(nproc)"
}

# Leaves out the C++ tests whose names match the second argument, and the tests that make builds.
test_folder() {
  ctest --test-dir "$1" --parallel "$(nproc)" --output-on-failure --no-tests=error \
    --exclude-regex "$2"
  BUILD_FOLDER=$1 "${venv:?}/bin/python" -B -m pytest -q -m 'not gpu' \
    tests/{conformance,delivery,loader,sources} tests/cli/test_{exec,library_choice,support}.py \
    tests/tools/test_{bench,install,tables}.py tests/recorder/test_capture.py tests/trace/test_events.py
}

# One folder serves all versions, so what does not depend on CUDA is compiled once. Arguments after
# the version name the targets; the default is all.
build_for_version() {
  local toolkit folder=${build:?}/matrix targets=("${@:2}")
  toolkit=$(download_headers "$1")
  rm -f "$folder"/{lib,testbin}/*.so*
  configure_unoptimised "$folder" -DCUDAToolkit_ROOT="$toolkit"
  cmake --build "$folder" --parallel "$(nproc)" --target "${targets[@]:-all}"
}

# The part of the matrix that tools/dev test has time for: what clients are told, and the exports.
test_cuda_12() {
  build_for_version 12.9 conformance checkpoint tracecup_recorder
  BUILD_FOLDER=$build/matrix run_pytest -q -m 'not gpu' tests/conformance tests/tools/test_tables.py
}

# A unity build hides a missing include, which then breaks a Debug build.
build_each_source_alone() {
  local toolkit
  toolkit=$(download_headers "${newest_cuda:?}")
  build_unoptimised "$build/no-unity" -DTRACECUP_UNITY=OFF -DCUDAToolkit_ROOT="$toolkit"
}

matrix() {
  local version
  (($# > 0)) || set -- "${cuda_versions[@]}"
  for version in "$@"; do
    if [[ " ${cuda_versions[*]} " != *" $version "* ]]; then
      echo "tools/dev: $version is not one of ${cuda_versions[*]}" >&2
      exit 2
    fi
  done
  install_build_tools
  install_all_test_tools
  for version in "$@"; do
    build_for_version "$version"
    test_folder "$build/matrix" "${slow_tests:?}"
    [[ $version != "$newest_cuda" ]] || build_each_source_alone
  done
  echo "Passed with the headers of CUDA $*"
}
