# shellcheck shell=bash
# tools/dev test, check and lint.

# These tests take seconds each, and say little about a small change.
slow_tests='Thousand|Limits[.]|Patch[.]|Ring[.]|Faults[.O]'

sources() {
  local pattern
  for pattern in "$@"; do find compat include src tests tools -name "$pattern"; done | sort
}

run_pytest() {
  "${venv:?}/bin/python" -B -m pytest "$@"
}

run_ctest() {
  ctest --test-dir "$1" --parallel "$(nproc)" --output-on-failure --no-tests=error "${@:2}"
}

# All but clang-tidy, which takes far longer.
quick_lint() {
  sources '*.h' '*.c' '*.cpp' '*.cu' | xargs "$(llvm_tool clang-format)" --dry-run -Werror
  "$venv/bin/ruff" check --no-cache .
  "$venv/bin/ruff" format --no-cache --check .
  sources '*.py' | grep -v ^tests/ | xargs "$venv/bin/mypy" --strict --cache-dir "${build:?}/mypy"
  shellcheck --external-sources tools/dev tools/*.sh .ci/run
  python3 -B compat/generate.py docs --verify docs/compatibility.md
}

tidy() {
  python3 -B tools/tidy.py "$(tidy_tool)" "$build" "$@"
}

format() {
  sources '*.h' '*.c' '*.cpp' '*.cu' | xargs "$(llvm_tool clang-format)" -i
  "$venv/bin/ruff" check --no-cache --select I --fix .
  "$venv/bin/ruff" format --no-cache .
}

# Runs the first command in the background, at a lower priority, and the second meanwhile. The
# first one's output comes last. Fails if either does. Beside the lowest priority, a poller that yields
# once would lose its core for 0.1 s.
side_by_side() {
  local log=$build/$1.log background status=0
  (renice -n 5 -p "$BASHPID" >/dev/null && "$1") >"$log" 2>&1 &
  background=$!
  # Not `"$2" || ...`, which would turn off errexit inside it.
  "$2" &
  wait $! || status=$?
  wait "$background" || status=$?
  cat "$log"
  return "$status"
}

build_strictly() {
  build_all -DTRACECUP_WERROR=ON
}

install_all_test_tools() {
  install_test_tools
  install_readers
  install_pythons
}

# They make builds of their own, and judge no times.
run_checkers() {
  run_pytest tests/{sanitizers,fuzz}
}

run_other_tests() {
  quick_lint
  run_ctest "$build"
  run_pytest tests --ignore=tests/{sanitizers,fuzz}
  test_cuda_12
  tidy
}

test_all() {
  # These two come first, as apt and pip each allow one installation at a time.
  install_build_tools
  download_headers "${newest_cuda:?}" >/dev/null
  find_or_download_toolkit >/dev/null
  mkdir -p "$build"
  side_by_side install_all_test_tools build_strictly
  side_by_side run_checkers run_other_tests
  echo "All tests and linters passed."
}

# They take several gigabytes, and need a newer Python than the system may have.
test_clients() {
  local name folder
  build_all
  install_python_tools
  for name in torch jax; do
    folder=${CLIENTS:-$build/clients}/$name
    [[ -x $folder/bin/python ]] || install_from_conda_forge "$folder" python=3.13 pip
    "$folder/bin/python" -m pip install --quiet --no-compile -r "tools/requirements/$name.txt"
  done
  run_pytest tests/newest
}

changed_files() {
  git diff --name-only --diff-filter=d HEAD
  git ls-files --others --exclude-standard
}

# The Python tests that are nearest to some files: those of the same folder of src/ or tests/.
python_tests_near() {
  local file folder
  for file in "$@"; do
    folder=tests/$(cut -d/ -f2 <<<"$file")
    case $file in
      tests/gpu/* | tests/newest/* | tests/sanitizers/* | tests/fuzz/* | tests/tools/packaging/*) ;;
      tests/*/test_*.py) echo "$file" ;;
      src/*/* | tests/*/*) [[ ! -d $folder ]] || find "$folder" -name 'test_*.py' ;;
      tools/bench/*) echo tests/tools/test_bench.py ;;
      *.md) echo tests/tools/test_docs.py ;;
    esac
  done
  printf '%s\n' tests/conformance/test_conformance.py tests/tools/test_{layout,named_tests,tables}.py
}

lint_changed() {
  local file compiled=()
  for file in "${changed[@]}"; do
    # The other processor's files are not in this build, nor can Clang read nvcc's.
    [[ $file != compat/* && $file != *aarch64* && $file =~ \.(h|c|cpp)$ ]] || continue
    compiled+=("$file")
  done
  quick_lint
  ((${#compiled[@]} == 0)) || tidy "${compiled[@]}"
}

test_changed() {
  local python_tests
  mapfile -t python_tests < <(python_tests_near "${changed[@]}" | sort -u)
  run_ctest "$build" --exclude-regex "$slow_tests|Soak|GivesUp" --progress
  run_pytest -q -m 'not gpu' "${python_tests[@]}"
}

# Takes the files to look at. The default is those that differ from the last commit.
check() {
  local changed=("$@")
  (($# > 0)) || mapfile -t changed < <(changed_files)
  build_all
  install_all_test_tools
  side_by_side lint_changed test_changed
}
