#!/bin/sh
# Usage: build-deb.sh VERSION OUTPUT_FOLDER
# Builds in a copy of the tree, because debhelper wants debian/ at the root and writes above it.
set -eu
version=$1 output=$2

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work/source" "$output"
tar -c --exclude './build*' --exclude ./.git --exclude node_modules . | tar -x -C "$work/source"
cp -R packaging/debian "$work/source/debian"

cat >"$work/source/debian/changelog" <<END
holdfast ($version) unstable; urgency=medium

  * Version $version. CHANGELOG.md lists the changes.

 -- $(sed -n 's/^Maintainer: //p' packaging/debian/control)  $(git log -1 --format=%cD 2>/dev/null || date -R)
END

# The calling make's variables are not meant for this build.
(cd "$work/source" && env -u MAKEFLAGS -u MAKELEVEL -u BUILD -u CFLAGS \
    DEB_BUILD_OPTIONS=noautodbgsym dpkg-buildpackage --build=binary --no-sign) >"$work/log" 2>&1 || {
    tail -n 40 "$work/log" >&2
    exit 1
}
mv "$work"/holdfast_*.deb "$output"
ls "$output/holdfast_${version}_"*.deb
