#!/usr/bin/env bash
# Usage: install_sources.sh PREFIX APT_SOURCES PACKAGE...
# Compiles source packages of Debian into static libraries in PREFIX. APT_SOURCES is the text of a
# source list that has them. CMake takes its compilers, or its toolchain file, from the environment.
set -euo pipefail
prefix=$1 sources=$2
shift 2

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work/lists/partial"
cd "$work"

quietly() { "$@" >log 2>&1 || { cat log >&2 && false; }; }

# With lists of its own, apt needs no root and changes nothing of the system's.
echo "$sources" >sources.list
apt=(apt-get -qq -o Acquire::Retries=3 -o "Dir::Etc::SourceList=$work/sources.list" -o Dir::Etc::SourceParts=-
  -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work")
quietly "${apt[@]}" update
quietly "${apt[@]}" source --only-source "$@"

for package; do
  case $package in
    imath) options=(-DPYTHON=OFF) ;;
    libjpeg-turbo) options=(-DENABLE_SHARED=OFF -DWITH_SIMD=OFF -DWITH_TURBOJPEG=OFF) ;;
    libpng1.6) options=(-DPNG_SHARED=OFF -DPNG_EXECUTABLES=OFF -DPNG_TOOLS=OFF -DPNG_TESTS=OFF) ;;
    libwebp) options=(-DWEBP_BUILD_{ANIM_UTILS,CWEBP,DWEBP,GIF2WEBP,IMG2WEBP,VWEBP,WEBPINFO,LIBWEBPMUX,WEBPMUX,EXTRAS}"=OFF" -DWEBP_ENABLE_SIMD=OFF) ;;
    openexr) options=(-DOPENEXR_{BUILD_TOOLS,INSTALL_TOOLS,INSTALL_EXAMPLES}"=OFF") ;;
    yaml-cpp) options=(-DYAML_CPP_BUILD_TOOLS=OFF -DYAML_CPP_BUILD_TESTS=OFF -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=0) ;;
    *) options=() ;;
  esac
  quietly cmake -S "$package"-*/ -B "build-$package" -G Ninja -DBUILD_SHARED_LIBS=OFF -DBUILD_TESTING=OFF \
    -DCMAKE_BUILD_TYPE=Release -DCMAKE_C_FLAGS_RELEASE='-O2 -DNDEBUG' -DCMAKE_CXX_FLAGS_RELEASE='-O1 -DNDEBUG' \
    "-DCMAKE_INSTALL_PREFIX=$prefix" -DCMAKE_INSTALL_LIBDIR:PATH=lib "${options[@]}"
  quietly cmake --build "build-$package" --target install
  install -D "$package"-*/debian/copyright "$prefix/share/licenses/$package"
done
