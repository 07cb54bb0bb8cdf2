# shellcheck shell=bash
# Stands in for git inside the sandbox. See Outbox in outbox.go, which sets the variables.
box=$TMPDIR/${MM_OUTBOX:?}
lead=()

real() { command git "${lead[@]}" "$@"; }
inside() { GIT_DIR=$box GIT_WORK_TREE=${MM_CHECKOUT:?} command git "$@"; }
tip() { inside rev-parse --quiet --verify HEAD || echo -; }

# begin copies the checkout's refs and index, and borrows its objects.
begin() (
	set -e
	own=$(real rev-parse --absolute-git-dir)
	common=$(real rev-parse --path-format=absolute --git-common-dir)
	for state in MERGE_HEAD CHERRY_PICK_HEAD REVERT_HEAD rebase-merge rebase-apply; do
		[ ! -e "$own/$state" ] || { echo "A merge, a rebase or the like is under way. Leave staging and committing to the user." >&2 && exit 1; }
	done
	new=$(mktemp -d)
	mkdir -p "$new"/{refs,info,objects/info}
	echo "$common/objects" >"$new/objects/info/alternates"
	printf '%s' "$MM_GIT_CONFIG" >"$new/config"
	printf '%s\n' "$MM_GIT_EXCLUDES" >"$new/info/exclude"
	[ ! -f "$common/info/exclude" ] || cat "$common/info/exclude" >>"$new/info/exclude"
	[ ! -f "$common/info/attributes" ] || cp "$common/info/attributes" "$new/info"
	for file in "$own"/index "$own"/sharedindex.* "$common"/shallow; do
		[ ! -f "$file" ] || cp -p "$file" "$new"
	done
	real for-each-ref --format='%(objectname) %(refname)' >"$new/packed-refs"
	if branch=$(real symbolic-ref --quiet HEAD); then echo "ref: $branch"; else real rev-parse HEAD; fi >"$new/HEAD"
	mv "$new" "$box"
	tip >"$box/delivered"
)

# aside empties the copy of the index when the agent first stages something, so that its commit takes nothing else along.
aside() {
	[ ! -e "$box/staging" ] || return 0
	theirs=$(inside diff --cached --name-only | head -n 20)
	[ -z "$theirs" ] || printf 'The user has staged these. They stay so, and your commit leaves out those that you do not add:\n%s\n' "$theirs" >&2
	inside reset --quiet && touch "$box/staging"
}

# collect prints a line of the ref, its old and new commit and the staged tree, with - for none, and then a pack of them.
collect() {
	[ -d "$box" ] || return 0
	from=$(cat "$box/delivered") to=$(tip) tree=-
	[ "$1" != all ] || [ ! -e "$box/staging" ] || tree=$(inside write-tree) || return
	[ "$from $tree" != "$to -" ] || return 0
	echo "$(inside symbolic-ref --quiet HEAD || echo HEAD) $from $to $tree"
	echo "$to" >"$box/delivered"
	printf '%s\n' "$to" "$tree" "^$from" | grep -v -- - | inside pack-objects --quiet --window=0 --no-reuse-delta --revs --local --stdout
}

if [ "${1-}" = --collect ]; then
	collect "$2"
	exit
fi
while [ "${1:0:1}" = - ]; do
	case $1 in -C | -c) lead+=("$1") && shift ;; esac
	lead+=("$1")
	shift
done

# Whatever could lose the user's files or hide their work, such as stash, goes to the real repository.
case " $* " in
" add "* | " rm "* | " mv "*) use=stage ;;
" reset "*--hard* | " reset "*--merge* | " reset "*--keep* | " restore "*--worktree* | " restore "*-W*) use= ;;
" commit "* | " reset "* | " restore --staged "*) use=change ;;
" status "* | " diff "* | " log "* | " show "* | " ls-files "* | " rev-parse HEAD"* | " rev-parse --short "*) [ ! -d "$box" ] || use=look ;;
esac
if [ -z "${use-}" ] || [ "$(real rev-parse --show-toplevel 2>/dev/null)" != "$MM_CHECKOUT" ]; then
	real "$@"
	exit
fi
if [ ! -d "$box" ]; then
	begin
	[ -d "$box" ] || exit 1
fi
[ "$use" != stage ] || aside || exit
inside "${lead[@]}" "$@"
