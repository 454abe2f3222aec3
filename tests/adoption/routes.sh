# shellcheck shell=bash
# The ways to build train.cpp against an installed Weft. Each builds in the current folder.
adoption=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
strict=(-Wall -Wextra -Wpedantic -Werror)

# learns PROGRAM shared|static
learns() {
  local kind=static needed
  needed=$(readelf -d "$1") || return
  if [[ $needed == *libweft.so* ]]; then kind=shared; fi
  echo "$1 is linked to the $kind library"
  [[ $kind == "$2" ]] && "$1"
}

# trains_by_pkg_config COMPILER STANDARD
trains_by_pkg_config() {
  local compile shared static
  read -ra compile <<<"$(pkg-config --cflags weft)"
  read -ra shared <<<"$(pkg-config --libs weft) -Wl,-rpath,$(pkg-config --variable=libdir weft)"
  read -ra static <<<"$(pkg-config --static --libs weft | sed s/-lweft/-l:libweft.a/)"
  cp "$adoption/train.cpp" . && "$1" -std="$2" "${strict[@]}" "${compile[@]}" -c train.cpp &&
    "$1" train.o -o shared "${shared[@]}" && learns ./shared shared &&
    "$1" train.o -o static "${static[@]}" && learns ./static static
}

# trains_by_cmake PREFIX: the project names no standard, so C++20 must come with the target.
trains_by_cmake() {
  cp "$adoption/train.cpp" "$adoption/cmake/CMakeLists.txt" . &&
    cmake -B out -G Ninja -Werror=dev -DCMAKE_PREFIX_PATH="$1" -DCMAKE_NO_SYSTEM_FROM_IMPORTED=ON \
      -DCMAKE_CXX_FLAGS="${strict[*]}" &&
    cmake --build out && learns out/train shared &&
    cmake -B out -Dweft_USE_STATIC_LIBS=ON && cmake --build out && learns out/train static
}
