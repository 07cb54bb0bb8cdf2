# shellcheck shell=bash
# Stands in for git inside the sandbox. See Outbox in outbox.go, which sets the variables.
box=$TMPDIR/${MM_OUTBOX:?}
lead=()

real() { command git "${lead[@]}" "$@"; }
inside() { GIT_DIR=$box GIT_WORK_TREE=${MM_CHECKOUT:?} command git "$@"; }
tip() { inside rev-parse --quiet --verify HEAD || echo -; }
say() { printf '%s\n' "$@" >&2; }
refuse() { say "$@" && exit 1; }

# begin copies the checkout's refs and index, and borrows its objects.
begin() (
	set -e
	own=$(real rev-parse --absolute-git-dir)
	common=$(real rev-parse --path-format=absolute --git-common-dir)
	for state in MERGE_HEAD CHERRY_PICK_HEAD REVERT_HEAD rebase-merge rebase-apply; do
		[ ! -e "$own/$state" ] || refuse "A merge, a rebase or the like is under way. Leave staging and committing to the user."
	done
	new=$(mktemp -d)
	mkdir -p "$new"/{refs,info,objects/info}
	echo "$common/objects" >"$new/objects/info/alternates"
	printf '%s' "$MM_GIT_CONFIG" >"$new/config"
	printf '%s\n' "$MM_GIT_EXCLUDES" >"$new/info/exclude"
	for file in "$(cd "$MM_CHECKOUT" && command git config --local --includes --path core.excludesFile)" "$common/info/exclude"; do
		(cd "$MM_CHECKOUT" && cat -- "$file" && echo) >>"$new/info/exclude" 2>/dev/null || true
	done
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
	[ -z "$theirs" ] || say "The user has staged these. They stay so, and your commit leaves out those that you do not add:" "$theirs"
	inside reset --quiet && touch "$box/staging"
}

# reach prints which files an add or a commit takes: those that it names, all that have changed, or those that are staged.
reach() {
	local found=staged valued='^(-[aenqsv]*[mFCc]|--(message|file|author|date|fixup|squash|trailer))$' all='^(--all|-[enqsv]*a.*)$'
	local verb=$1
	[ "$verb" = commit ] || found=all
	while shift && [ $# -gt 0 ]; do
		case $1 in
		. | ./ | :/ | '*') echo all && return ;;
		-o | --only | [!-]*) found=named ;;
		*)
			if [ "$verb" = commit ] && [[ $1 =~ $all ]]; then echo all && return; fi
			[[ ! $1 =~ $valued ]] || shift
			;;
		esac
	done
	echo $found
}

# confirm stops an add or a commit that takes files which it does not name, and lists them. In a later command the same words go through.
confirm() {
	local changed taken held untracked=all
	[ "$1" = add ] || untracked=no
	changed=$(inside status --porcelain --untracked-files=$untracked)
	case $(reach "$@"):$([ ! -e "$box/staging" ] || echo own) in
	all:) taken=$changed ;;
	all:own) taken=$(grep -v '^. ' <<<"$changed") ;;
	staged:) taken=$(inside diff --cached --name-status) ;;
	esac
	# A lone changed file is the one that is meant, unless only a message is.
	[ -n "${taken-}" ] && [[ $changed = *$'\n'* || " $* " = *" --amend "* ]] || return 0
	held=$box/held-$(cksum <<<"$*" | tr ' ' -)
	[ -e "$held" ] || echo "$MM_COMMAND" >"$held"
	[ "$(cat "$held")" != "$MM_COMMAND" ] || refuse "git $1 was not run. It would take these, which may hold other work of the user's:" \
		"$(sed '40{s/.*/and more/;q;}' <<<"$taken")" "If you were asked to commit all of them, run the same command again." \
		"If not, git add the right files by name. To change only a commit's message, use --amend --only."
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
use=real
case "$* " in
"add "* | "rm "* | "mv "* | "reset"*" --soft "*) use=stage ;;
"reset"*" --hard "* | "reset"*" --merge "* | "reset"*" --keep "* | "restore"*" --worktree "* | "restore"*" -W "*) ;;
"reset "* | "restore"*" --staged "* | "restore"*" -S "*) use=unstage ;;
"commit "*) use=record ;;
"config"*" --get"* | "config get "* | "config"*" --global "* | "config"*" --file"* | "config"*" -f "*) use=pass ;;
"config"*" --unset"* | "config"*"-section "* | "config"*" "[!-]*" "[!-]*) use=configure ;;
"config "*) use=pass ;;
"branch --show-current ") use=look ;;
*) [[ ! ${1-} =~ ^(status|diff|log|show|ls-files|ls-tree|rev-parse|rev-list|describe|diff-tree|cat-file|shortlog|blame|grep)$ ]] || use=look ;;
esac
[ "$(real rev-parse --show-toplevel 2>/dev/null)" = "$MM_CHECKOUT" ] || use=pass
case $use in
configure) refuse "Git's config is the user's, and was not changed. Your commits already get their name." ;;
look) [ -d "$box" ] || use=pass ;;
real)
	# A tag, say, would land on the commit before.
	[ ! -d "$box" ] || [ "$(cat "$box/delivered")" = "$(tip)" ] ||
		refuse "git ${1-} was not run, since your commit reaches the branch only when this command ends. Run it in the next one."
	use=pass
	;;
esac
if [ $use = pass ]; then
	real "$@"
	exit
fi
if [ ! -d "$box" ]; then
	begin
	[ -d "$box" ] || exit 1
fi
case $1 in
rm | mv)
	partly=$(real --no-optional-locks status --porcelain -- "${@:2}" 2>/dev/null | grep '^[MAR]M')
	[ -z "$partly" ] || refuse "git $1 was not run, since it would lose the part of these that the user has staged:" "$partly"
	;;
esac
case $use in
stage) aside || exit ;;
unstage) real diff --cached --quiet || say "What the user has staged stays staged for them. You can only keep it out of your commit." ;;
esac
case $1 in add | commit) confirm "$@" ;; esac
inside "${lead[@]}" "$@"
