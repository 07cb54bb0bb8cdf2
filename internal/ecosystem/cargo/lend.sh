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
if [ -d "$built" ] && [ ! -e "$target" ] && copy=$(mktemp -d "$target.XXXXXX"); then
	# A build leaves the cache by one rename, so the copy is whole if that is still in its place.
	(cd "$built" && cp -a . "$copy" && [ . -ef "$built" ] && mv -T "$copy" "$target") 2>/dev/null || rm -rf "$copy"
fi
exec cargo "$@"
