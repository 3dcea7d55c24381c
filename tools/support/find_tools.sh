# shellcheck shell=bash
# For tools/setup: finds the tools of the build under any system's names, and tells what is missing.

# Prints the first of the programs whose version matches the pattern.
first_with_version() {
  local pattern=$1 program
  shift
  for program; do
    if [[ $("$program" --version 2>/dev/null) =~ $pattern ]]; then
      echo "$program"
      return
    fi
  done
}

find_tools() {
  cc=$(first_with_version 'clang version 22\.' clang-22 clang)
  cxx=$(first_with_version 'clang version 22\.' clang++-22 clang++)
  lld=$(first_with_version 'LLD ' ld.lld-22 ld.lld)
  llvm_config=$(first_with_version '^22\.' llvm-config-22 llvm-config)
  system_python=$(first_with_version '^Python 3\.(1[1-9]|[2-9][0-9])\.' /usr/bin/python3 python3)
}

has_program() { command -v "$1" >/dev/null; }
has_file() { compgen -G "$1" >/dev/null; }
has_cmake() { [[ -n $(first_with_version 'version (3\.(2[5-9]|[3-9][0-9])|[4-9])\.' cmake) ]]; }
has_venv() { [[ -n $system_python ]] && "$system_python" -c 'import ensurepip, venv' 2>/dev/null; }
has_header() { "${cxx:-c++}" -x c++ -E - <<<"#if !__has_include(<$1>)"$'\n#error\n#endif' &>/dev/null; }
llvm_folder() { [[ -z $llvm_config ]] || "$llvm_config" "--$1"; }

# Prints a line for each thing that is missing: what it is, and Debian's package of it.
missing_tools() {
  need() { "${@:3}" || printf '  %-52s %s\n' "$1" "$2"; }
  need 'Clang 22, as clang++-22 or clang++' clang-22 test -n "$cc" -a -n "$cxx"
  need "Clang 22's run-time libraries (compiler-rt)" libclang-rt-22-dev \
    has_file "$("${cxx:-false}" -print-resource-dir)/lib/*/libclang_rt.fuzzer*"
  need 'LLD, as ld.lld-22 or ld.lld' lld-22 test -n "$lld"
  need 'LLVM 22 with its headers and llvm-config' llvm-22-dev has_file "$(llvm_folder cmakedir)/LLVMConfig.cmake"
  need 'MLIR 22 with its headers, as a shared library' libmlir-22-dev \
    has_file "$(llvm_folder cmakedir)/../mlir/MLIRConfig.cmake"
  need "MLIR 22's mlir-tblgen" mlir-22-tools has_file "$(llvm_folder bindir)/mlir-tblgen"
  need 'CMake 3.25 or later' cmake has_cmake
  need 'Ninja' ninja-build has_program ninja
  need 'ccache' ccache has_program ccache
  need 'Python 3.11 or later, with venv' python3-venv has_venv
  need 'CLI11 (CLI/CLI.hpp)' libcli11-dev has_header CLI/CLI.hpp
  need 'fast_float (fast_float/fast_float.h)' libfast-float-dev has_header fast_float/fast_float.h
  need 'libjpeg (jpeglib.h)' libjpeg-dev has_header jpeglib.h
  need 'libpng (png.h)' libpng-dev has_header png.h
  need 'Protocol Buffers (google/protobuf/arena.h)' libprotobuf-dev has_header google/protobuf/arena.h
  need "Protocol Buffers' protoc" protobuf-compiler has_program protoc
  need 'JSON for Modern C++ 3.11 (nlohmann/json.hpp)' nlohmann-json3-dev has_header nlohmann/json.hpp
  has_header stb_image.h || need 'stb (stb/stb_image.h)' libstb-dev has_header stb/stb_image.h
  need 'libwebp (webp/demux.h)' libwebp-dev has_header webp/demux.h
  need 'OpenEXR 3 (OpenEXR/ImfInputFile.h)' libopenexr-dev has_header OpenEXR/ImfInputFile.h
  need 'utf8proc (utf8proc.h)' libutf8proc-dev has_header utf8proc.h
  need 'yaml-cpp (yaml-cpp/yaml.h)' libyaml-cpp-dev has_header yaml-cpp/yaml.h
  need 'zlib (zlib.h)' zlib1g-dev has_header zlib.h
}
