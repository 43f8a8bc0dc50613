#!/bin/bash
# Usage: matrix.sh BUILD [redis-6.2|redis-8|valkey|libraries]...
# Runs the API tests against other versions, which micromamba installs from conda-forge.
set -euo pipefail

build=$1
shift
(($#)) || set -- redis-6.2 redis-8 valkey libraries
topologies=${TOPOLOGIES:-single replicas sentinel cluster redlock}

if ! command -v micromamba >/dev/null; then
    echo "make test-matrix needs micromamba, to install other versions from conda-forge" >&2
    exit 1
fi

install() {
    [[ -d $prefix/conda-meta ]] ||
        micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge "$@"
}

on_server() {
    install "$1"
    "$prefix/bin/$2" --version
    HOLDFAST_TEST_REDIS_SERVER=$prefix/bin/$2 \
        make --no-print-directory test-topologies BUILD="$build" TOPOLOGIES="$topologies"
}

# Only these two come from the prefix. Its other libraries stay out of the search paths.
on_libraries() {
    install 'libhiredis>=1' 'libmicrohttpd>=1'
    local only=$prefix/only
    mkdir -p "$only"/{include,lib/pkgconfig}
    ln -sf "$prefix"/include/{hiredis,microhttpd.h} "$only/include/"
    ln -sf "$prefix"/lib/lib{hiredis,microhttpd}.so* "$only/lib/"
    for library in hiredis libmicrohttpd; do
        sed -e "s|$prefix|$only|" -e '/\.private:/d' "$prefix/lib/pkgconfig/$library.pc" \
            >"$only/lib/pkgconfig/$library.pc"
    done
    export PKG_CONFIG_PATH=$only/lib/pkgconfig
    echo "hiredis and libmicrohttpd: $(pkg-config --modversion hiredis libmicrohttpd | xargs)"
    make --no-print-directory test-topologies BUILD=build-matrix/build TOPOLOGIES="$topologies" \
        LDFLAGS="-Wl,-rpath,$only/lib -Wl,-rpath-link,$prefix/lib"
}

for entry in "$@"; do
    prefix=$PWD/build-matrix/$entry
    case $entry in
    redis-6.2) on_server 'redis-server=6.2' redis-server ;;
    redis-8) on_server 'redis-server=8' redis-server ;;
    valkey) on_server valkey-server valkey-server ;;
    libraries) (on_libraries) ;;
    *)
        echo "matrix.sh: unknown entry $entry" >&2
        exit 64
        ;;
    esac
done
