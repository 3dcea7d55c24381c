#!/usr/bin/env bash
# Usage: install_windows.sh PREFIX CONDA_PREFIX APT_SOURCES PACKAGE...
# Puts in PREFIX the libraries and headers that a build for Windows needs. APT_SOURCES is the text
# of a source list that has the packages.
set -euo pipefail
root=$(realpath "$(dirname "$0")/../..")
prefix=$1 conda=$2 sources=$3
shift 3

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$prefix"/{include,lib,share/cmake} "$work/lists/partial"
cd "$work"

quietly() { "$@" >log 2>&1 || { cat log >&2 && false; }; }

# These are the same for every system. Copies keep Linux's other headers out of the build.
cp -r /usr/include/{CL,CLI,fast_float,nlohmann,stb,tinyexr.h} "$conda"/include/{vk_video,vulkan,webgpu.h,wgpu.h} "$prefix/include"
dpkg -L libcli11-dev nlohmann-json3-dev | grep -E '/cmake/[^/]+$' | xargs cp -rt "$prefix/share/cmake"

# Vulkan's loader comes with a GPU's driver. A program that links it needs only its functions' names.
{
  echo EXPORTS
  sed -n 's/.*VKAPI_CALL \(vk[A-Za-z0-9]*\)(.*/\1/p' "$prefix/include/vulkan/vulkan_core.h"
} >vulkan.def
x86_64-w64-mingw32-dlltool --input-def vulkan.def --dllname vulkan-1.dll --output-lib "$prefix/lib/libvulkan-1.a"

# With lists of its own, apt needs no root and changes nothing of the system's.
echo "$sources" >sources.list
apt=(apt-get -qq -o Acquire::Retries=3 -o "Dir::Etc::SourceList=$work/sources.list" -o Dir::Etc::SourceParts=-
  -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work")
quietly "${apt[@]}" update
quietly "${apt[@]}" source --only-source "$@"

for package; do
  case $package in
    libjpeg-turbo) options=(-DENABLE_SHARED=OFF -DWITH_SIMD=OFF -DWITH_TURBOJPEG=OFF) ;;
    libpng1.6) options=(-DPNG_SHARED=OFF -DPNG_EXECUTABLES=OFF -DPNG_TOOLS=OFF -DPNG_TESTS=OFF) ;;
    yaml-cpp) options=(-DYAML_CPP_BUILD_TOOLS=OFF -DYAML_CPP_BUILD_TESTS=OFF -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=0) ;;
    *) options=() ;;
  esac
  quietly cmake -S "$package"-*/ -B "build-$package" -G Ninja --toolchain "$root/cmake/Mingw.cmake" \
    -DCMAKE_BUILD_TYPE=Release -DCMAKE_C_FLAGS_RELEASE='-O2 -DNDEBUG' -DCMAKE_CXX_FLAGS_RELEASE='-O1 -DNDEBUG' \
    "-DCMAKE_INSTALL_PREFIX=$prefix" -DCMAKE_INSTALL_LIBDIR:PATH=lib "${options[@]}"
  quietly cmake --build "build-$package" --target install
done
