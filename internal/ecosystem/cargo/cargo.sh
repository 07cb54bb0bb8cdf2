#!/usr/bin/env bash
# Stands for cargo, and first readies the workspace's target folder.
bin=${0%/*}
PATH=${PATH//"$bin:"/}
named=() last=
for word; do
	[ "$word" = -- ] && break
	[[ $last = --manifest-path || $word = --manifest-path* ]] && named+=("$word")
	last=$word
done
if [ -n "$CARGO_TARGET_DIR" ] || ! manifest=$(cargo locate-project --workspace --message-format plain "${named[@]}" 2>/dev/null); then
	exec cargo "$@"
fi
root=${manifest%/*}
target=$root/target

tracked() { git -C "$root" ls-files --error-unmatch "$1" &>/dev/null; }
# Cargo could take a committed build for a fresh one, and would rewrite its files. A placeholder in an ignored folder does no harm.
if tracked target && { tracked 'target/*/*' || ! git -C "$root" check-ignore -q target/.rustc_info.json; }; then
	CARGO_TARGET_DIR=$bin/target-$(cksum <<<"$root" | tr ' ' -) exec cargo "$@"
fi
case " $* " in
*" "[bcdtr]" "* | *" bench "* | *" build "* | *" check "* | *" clippy "* | *" doc "* | *" nextest "* | *" run "* | *" test "*) ;;
*) exec cargo "$@" ;;
esac

built=$bin/built/${target//\//%}
# The dependencies were built without any file that has been written since the sandbox started, as by setup.
news() { find "$bin/checkout/" \( -name .git -o -name target \) -prune -o ! -type d ! -name '*.rs' ! -name '*.md' ! -name Cargo.lock -cnewer "$0" -print -quit; }
# They are lent once, so that `cargo clean` is followed by a clean build.
if [ -e "$built/CACHEDIR.TAG" ] && [ ! -e "$target" ] && mkdir "$bin/lent${built##*/}" 2>/dev/null && [ -z "$(news)" ] && work=$(mktemp -d "$target.XXXXXX"); then
	echo '*' >"$work/.gitignore"
	# A build leaves the cache by one rename, so the copy is whole if that is still in its place.
	(cd "$built" && cp -a . "$work/copy" && [ . -ef "$built" ] && mv -T "$work/copy" "$target") 2>/dev/null
	rm -rf "$work"
fi

# A new folder hides from git, and gets the tag that cargo would have given it.
if mkdir "$target" 2>/dev/null; then
	echo '*' >"$target/.gitignore"
	echo 'Signature: 8a477f597d28d172789f06886806bc55' >"$target/CACHEDIR.TAG"
fi
exec cargo "$@"
