# shellcheck shell=bash
# tools/dev package: the wheel, the .deb files and the archives, for CUDA 12 and 13.

oldest_glibc=2.28

# conda-forge's GCC, with the headers and libraries of an old glibc. Prints the prefix of its tools.
download_portable_compiler() {
  local folder=${build:?}/conda processor subdir=linux-64
  processor=$(uname -m)
  [[ $processor == x86_64 ]] || subdir=linux-$processor
  local tools=$folder/bin/$processor-conda-linux-gnu
  [[ -x $tools-g++ ]] || install_from_conda_forge "$folder" "gxx_$subdir=12" "sysroot_$subdir=$oldest_glibc"
  # It would give every binary a run path into that folder.
  sed -i 's|%{!static:-rpath [^}]*}||' "$folder"/lib/gcc/*/*/specs
  echo "$tools"
}

package() {
  local folder=$build/package out=$build/packages tools cuda12 cuda13 libraries
  install_build_tools
  install_packages dpkg-dev file pkgconf
  install_python_tools
  pip_install tools/requirements/package.txt "${venv:?}/package.txt"
  tools=$(download_portable_compiler)
  cuda12=$(download_headers 12.9)
  cuda13=$(download_headers "${newest_cuda:?}")
  libraries=/usr/lib/$(gcc -print-multiarch)
  rm -rf "$out"

  # The system supplies the libraries that are linked in, and its headers come after the old glibc's.
  CC=$tools-gcc CXX=$tools-g++ CXXFLAGS="-idirafter /usr/include" "$venv/bin/pip" wheel . --quiet \
    --no-build-isolation --no-deps --wheel-dir "$out" --config-settings=build-dir="$folder" \
    --config-settings=cmake.define.{CUDAToolkit_ROOT="$cuda13",TRACECUP_SECOND_TOOLKIT="$cuda12"} \
    --config-settings=cmake.define.CMAKE_{PREFIX_PATH="$libraries/cmake;/usr",LIBRARY_PATH="$libraries"} \
    --config-settings=cmake.define.CMAKE_EXE_LINKER_FLAGS=-static-libstdc++
  "$venv/bin/wheel" tags --remove --platform-tag "manylinux_${oldest_glibc/./_}_$(uname -m)" "$out"/*.whl
  cpack --config "$folder/CPackConfig.cmake" -B "$out" -D CPACK_DEBIAN_PACKAGE_SHLIBDEPS=OFF \
    -D CPACK_DEBIAN_RUNTIME_PACKAGE_DEPENDS="libc6 (>= $oldest_glibc), libgcc-s1 | libgcc1"
  rm -r "$out/_CPack_Packages"
}

# NVIDIA's wheels for CUDA 12 have no nvcc.
build_cuda12_programs() {
  local toolkit=$build/conda-cuda12 out=$build/testbin/cuda12
  local nvcc=("$toolkit/bin/nvcc" -ccbin "$(download_portable_compiler)-g++" tests/programs/saxpy.cu)
  [[ -x ${nvcc[0]} ]] || install_from_conda_forge "$toolkit" cuda-{nvcc-impl,cudart-static}=12.1
  mkdir -p "$out"
  cp "$toolkit/lib/libcudart.so.12" "$out"
  "${nvcc[@]}" -o "$out/saxpy_static"
  "${nvcc[@]}" -o "$out/saxpy_shared" -cudart shared -Xlinker "-rpath,\$ORIGIN"
}

test_packages() {
  build_cuda12_programs
  PACKAGES=$build/packages "$venv/bin/python" -B -m pytest tests/tools/packaging
  ls "$build"/packages/*
}
