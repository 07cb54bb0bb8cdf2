#!/usr/bin/env bash
# Packs a release archive for each platform. `make dist` calls it from the root of the repository.
set -euo pipefail
out=$1 version=${2:?no version: build in a git checkout, or set VERSION}
shift 2

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

# Only what git tracks, since people make keys and .env files under deploy/.
shipped() {
	git ls-files -z LICENSE README.md docs deploy ':!deploy/*.go' ':!deploy/testdata' ':!deploy/dist.sh'
}

# The licences of the code that is linked in ask to be passed on with it.
copy_licences() {
	go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' ./cmd/... | sort -u |
		while read -r module dir; do
			mkdir -p "$1/$module"
			find "$dir" -maxdepth 1 -type f \( -iname 'licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' \) \
				-exec install -m 644 {} "$1/$module" \;
		done
}

mkdir -p "$out"
archives=()
for platform in "${@:?no platform: set PLATFORMS, such as linux/amd64}"; do
	export GOOS=${platform%/*} GOARCH=${platform#*/}
	name=mm_${version//\//-}_${GOOS}_$GOARCH
	mkdir "$stage/$name"
	go build -ldflags "-s -w $LDFLAGS" -o "$stage/$name/" ./cmd/...
	shipped | tar -cf - --null -T - | tar -xf - -C "$stage/$name"
	copy_licences "$stage/$name/licenses"
	tar -czf "$out/$name.tar.gz" --owner=0 --group=0 -C "$stage" "$name"
	archives+=("$name.tar.gz")
done

cd "$out"
if command -v sha256sum >/dev/null; then sha256sum "${archives[@]}"; else shasum -a 256 "${archives[@]}"; fi | tee SHA256SUMS
