# shellcheck shell=bash
# tools/dev aarch64: cross-compiles, and runs the tests under qemu-user.

# Unpacks Debian packages of any architecture into a folder, with apt state of its own.
unpack_packages() {
  local architecture=$1 folder=$2 package
  shift 2
  [[ $(cat "$folder/$architecture.txt" 2>/dev/null) != "$*" ]] || return 0
  local state=$folder/apt-$architecture
  rm -rf "$state"
  mkdir -p "$state/lists/partial"
  local apt=(apt-get -qq -o "APT::Architecture=$architecture" -o "APT::Architectures=$architecture"
    -o "Dir::State::Lists=$state/lists" -o "Dir::Cache=$state" -o "APT::Sandbox::User=$(id -un)")
  "${apt[@]}" update
  (cd "$state" && "${apt[@]}" download "$@")
  for package in "$state"/*.deb; do dpkg-deb --extract "$package" "$folder"; done
  rm -r "$state"
  echo "$*" >"$folder/$architecture.txt"
}

# Runs a command in namespaces of its own, where the kernel hands aarch64 programs to qemu. The
# machine's own table of formats is left alone.
with_aarch64_programs() {
  local qemu=$1
  local magic='\x7fELF\x02\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00\xb7\x00'
  local mask='\xff\xff\xff\xff\xff\xff\xff\x00\xff\xff\xff\xff\xff\xff\xff\xff\xfe\xff\xff\xff'
  # shellcheck disable=SC2016
  QEMU_LD_PREFIX=/usr/aarch64-linux-gnu unshare --user --map-root-user --mount bash -ec '
    formats=/proc/sys/fs/binfmt_misc
    mount -t binfmt_misc none $formats || { echo "tools/dev: aarch64 needs Linux 6.7" >&2; exit 1; }
    printf %s "$0" >$formats/register
    exec "$@"' ":aarch64:M::$magic:$mask:$qemu:" "${@:2}"
}

test_aarch64() {
  local folder=${build:?}/aarch64 root=$build/aarch64-packages toolkit host_packages
  install_build_tools
  install_test_tools
  install_packages g++-aarch64-linux-gnu
  unpack_packages arm64 "$root" libdeflate-dev libgtest-dev liblz4-dev librapidcheck-dev \
    libsqlite3-dev libzstd-dev libbz2-dev libdw-dev libelf-dev libiberty-dev liblzma-dev zlib1g-dev
  # Static, so that it ignores an LD_PRELOAD that is meant for the program.
  unpack_packages "$(dpkg --print-architecture)" "$root" qemu-user-static
  toolkit=$(download_headers "${newest_cuda:?}" aarch64)
  host_packages=/usr/lib/$(gcc -print-multiarch)/cmake
  build_unoptimised "$folder" -DCUDAToolkit_ROOT="$toolkit" -DCMAKE_SYSTEM_NAME=Linux \
    -DCMAKE_SYSTEM_PROCESSOR=aarch64 -DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc \
    -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ -DCMAKE_PREFIX_PATH="$root/usr" \
    -DCMAKE_EXE_LINKER_FLAGS="-L$root/usr/lib/aarch64-linux-gnu" \
    -Dfmt_DIR="$host_packages/fmt" -Dspdlog_DIR="$host_packages/spdlog"
  python3 -B tools/tidy.py "$(tidy_tool)" "$folder" src/patch/arch_aarch64.cpp \
    tests/patch/patch_aarch64_unit_test.cpp
  # Emulation is too slow for the soak tests, and for those that count microseconds of real time.
  local too_slow='Thousand|ASoak|InACrowd|BeyondTheLog|CollectedBeforeItsStream|CoversEachKindOfMemory|Limits[.]|Faults[.O]|RandomPrograms|Timing[.]|Waits[.]|Doubts[.]|Cost[.]|Upheaval[.]|RawTimestamps[.]|RandomStreams|InBlocks|RingsAreFull'
  # qemu's counter moves in steps of 1 us, which is all the error that this test allows.
  local too_fine=FollowsTheSystemsClocks
  export -f test_folder
  PYTEST_ADDOPTS="-k 'not raw_timestamps and not outlasts_the_capture'" venv=${venv:?} \
    with_aarch64_programs "$root/usr/bin/qemu-aarch64-static" \
    bash -ec "test_folder ${folder@Q} '$too_slow|$too_fine'"
}
