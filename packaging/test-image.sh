#!/bin/bash
# Builds the Dockerfile with buildah, on a Debian base that mmdebstrap makes, and runs the image. It
# needs root, and no container engine or image registry. The image shares this machine's network.
set -u
# shellcheck source=packaging/checks.sh
. packaging/checks.sh
trap 'rm -rf --one-file-system "$work"' EXIT

export BUILDAH_ISOLATION=chroot BUILDAH_FORMAT=docker
buildah=(buildah --storage-driver vfs --root "$work/storage" --runroot "$work/run")
base=${XDG_CACHE_HOME:-$HOME/.cache}/holdfast/bookworm.tar

builds() {
    if [[ -z $(find "$base" -mtime -7 2>/dev/null) ]]; then
        mkdir -p "${base%/*}"
        mmdebstrap --quiet --variant=apt --format=tar bookworm "$base.new"
        mv "$base.new" "$base"
    fi
    "${buildah[@]}" from --name base scratch
    "${buildah[@]}" add base "$base" /
    "${buildah[@]}" commit --rm base base
    "${buildah[@]}" bud --pull-never --build-arg BASE=localhost/base --tag holdfast .
    "${buildah[@]}" from --pull-never --name running holdfast
}

# Reads a list of words from the image's configuration into `words`.
read_config() {
    mapfile -t words < <("${buildah[@]}" inspect --type image \
        --format "$(printf '{{range .Docker.Config.%s}}{{println .}}{{end}}' "$@")" holdfast | grep .)
}

is_small_and_not_root() {
    [[ $("${buildah[@]}" run running id -u) -gt 0 ]]
    "${buildah[@]}" run running sh -c '! command -v gcc && ! test -e /src'
}

refuses_to_serve_without_a_key() {
    read_config Entrypoint Cmd
    if timeout 30 "${buildah[@]}" run running "${words[@]}" 2>"$work/refusal"; then
        return 1
    fi
    grep -e --no-auth "$work/refusal"
}

serve_image() {
    read_config Entrypoint Cmd
    start_server "${buildah[@]}" run --env HOLDFAST_LISTEN=127.0.0.1:0 \
        --volume "$work/data:/var/lib/holdfast" running "${words[@]}"
    client=("${buildah[@]}" run --env "HOLDFAST_URL=http://127.0.0.1:$port" running)
}

serves_and_keeps_its_data() {
    install -d -o "$("${buildah[@]}" run running id -u)" "$work/data"
    serve_image
    read_config Healthcheck.Test
    local health=("${words[@]:1}")
    "${client[@]}" "${health[@]}"
    "${client[@]}" holdfast run --at-least 10m demo -- true
    stop_server || true # buildah's own status says only that it was signalled
    if "${client[@]}" "${health[@]}"; then
        return 1
    fi
    serve_image
    "${client[@]}" holdfast ls | grep '^demo '
    stop_server || true
}

compose_file_is_local() {
    "$(tools/need-compose.sh)" --file docker-compose.yml config >"$work/compose"
    [[ $(grep -c 'published:' "$work/compose") == $(grep -c 'host_ip: 127.0.0.1' "$work/compose") ]]
    grep 'published: "7200"' "$work/compose"
}

check 'the Dockerfile builds' builds
check 'the image has no compiler, and does not run as root' is_small_and_not_root
check 'the image refuses to serve without an API key' refuses_to_serve_without_a_key
check 'the image serves, reports its health and keeps its data' serves_and_keeps_its_data
check 'docker-compose.yml is valid, and publishes on loopback only' compose_file_is_local
conclude
