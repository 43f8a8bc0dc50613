#!/bin/bash
# Usage: test-package.sh VERSION FOLDER_WITH_THE_PACKAGE
# Nothing is installed on this machine: both kinds of install go to a scratch folder.
set -u
# shellcheck source=packaging/checks.sh
. packaging/checks.sh
trap 'rm -rf "$work"' EXIT

version=$1
package=$(realpath "$2/holdfast_${version}_$(dpkg --print-architecture).deb")

# The tree that it was built in is gone, and it runs in an empty folder with an empty home.
works_alone() {
    local prefix=$1 file
    cd "$(mktemp -d -p "$work")" || return
    export PATH=$prefix/bin:$PATH HOME=$PWD
    unset XDG_STATE_HOME
    [[ $(holdfast --version) == "holdfast $version" ]]
    start_server holdfast serve --listen 127.0.0.1:0
    export HOLDFAST_URL=http://127.0.0.1:$port
    holdfast run demo -- holdfast ls | grep '^demo '
    for file in openapi.yaml ui/; do
        [[ $(curl -fsS --noproxy '*' "$HOLDFAST_URL/$file") == *holdfast* ]]
    done
    stop_server
    [[ -e .local/state/holdfast/lock ]]
    man --warnings -M "$prefix/share/man" holdfast 2>warnings | grep -e --redis-timeout
    [[ ! -s warnings ]]
    grep -e --at-least "$prefix/share/bash-completion/completions/holdfast"
}

package_works() {
    dpkg-deb --extract "$package" "$work/root"
    works_alone "$work/root/usr"
}

unit_is_hardened() {
    sed "s|^ExecStart=|&$work/root|" "$work"/root/lib/systemd/system/holdfast.service \
        >"$work/holdfast.service"
    [[ -z $(systemd-analyze verify --man=no "$work/holdfast.service" 2>&1 | tee /dev/stderr) ]]
    systemd-analyze security --offline=true --threshold=20 "$work/holdfast.service"
}

clone_works() {
    git clone --quiet "file://$PWD" "$work/clone"
    local make=(env -u MAKEFLAGS make -C "$work/clone" PREFIX=/opt/holdfast)
    "${make[@]}" install DESTDIR="$work/removed"
    "${make[@]}" uninstall DESTDIR="$work/removed"
    [[ -z $(find "$work/removed" -type f) ]]
    "${make[@]}" install DESTDIR="$work/a stage"
    rm -rf "$work/clone"
    works_alone "$work/a stage/opt/holdfast"
}

check 'the package is clean under lintian' lintian --fail-on error,warning "$package"
check 'the packaged program runs from any folder' package_works
check 'the systemd unit is valid and hardened' unit_is_hardened
check 'a build from a git URL runs with the checkout gone' clone_works
conclude
