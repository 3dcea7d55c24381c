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
mkdir -p "$prefix"/{include,lib,share/cmake}
cd "$work"

# These are the same for every system. Copies keep Linux's other headers out of the build.
cp -r /usr/include/{CL,CLI,fast_float,nlohmann,stb} "$conda"/include/{vk_video,vulkan,webgpu.h,wgpu.h} "$prefix/include"
dpkg -L libcli11-dev nlohmann-json3-dev | grep -E '/cmake/[^/]+$' | xargs cp -rt "$prefix/share/cmake"

# Vulkan's loader comes with a GPU's driver. A program that links it needs only its functions' names.
{
  echo EXPORTS
  sed -n 's/.*VKAPI_CALL \(vk[A-Za-z0-9]*\)(.*/\1/p' "$prefix/include/vulkan/vulkan_core.h"
} >vulkan.def
x86_64-w64-mingw32-dlltool --input-def vulkan.def --dllname vulkan-1.dll --output-lib "$prefix/lib/libvulkan-1.a"

CMAKE_TOOLCHAIN_FILE=$root/cmake/Mingw.cmake NNC_WINDOWS_DEPS=$prefix "$root/tools/support/install_sources.sh" "$prefix" "$sources" "$@"
