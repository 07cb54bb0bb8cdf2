#!/usr/bin/env bash
# Stands for cargo. Before a workspace's first build, it fills the target folder with the built dependencies.
bin=${0%/*}
PATH=${PATH//"$bin:"/}
case " $* " in
*" "[bctr]" "* | *" build "* | *" check "* | *" clippy "* | *" nextest "* | *" run "* | *" test "*) ;;
*) exec cargo "$@" ;;
esac

manifest=$(cargo locate-project --workspace --message-format plain 2>/dev/null)
target=${CARGO_TARGET_DIR:-${manifest%/*}/target}
built=$bin/built/${target//\//%}
# The build was made without any file that has been written since the sandbox started, as by setup.
news() { find "$bin/checkout/" \( -name .git -o -name target \) -prune -o ! -type d ! -name '*.rs' ! -name '*.md' ! -name Cargo.lock -cnewer "$0" -print -quit; }
# It is lent once, so that `cargo clean` is followed by a clean build.
if [ -d "$built" ] && [ ! -e "$target" ] && mkdir "$bin/lent${built##*/}" 2>/dev/null && [ -z "$(news)" ] && work=$(mktemp -d "$target.XXXXXX"); then
	echo '*' >"$work/.gitignore"
	# A build leaves the cache by one rename, so the copy is whole if that is still in its place.
	(cd "$built" && cp -a . "$work/copy" && [ . -ef "$built" ] && mv -T "$work/copy" "$target") 2>/dev/null
	rm -rf "$work"
fi
exec cargo "$@"
