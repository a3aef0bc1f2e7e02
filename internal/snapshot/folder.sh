# shellcheck shell=sh
# The steps of a snapshot. $step: look | survey | put | prune. $dir, $stamp, $aside: strings.
dir=$(absolute "$dir")
if [ -d "$dir" ]; then
  cd -P -- "$dir" || exit
  dir=$PWD
fi

# kind() -> absent | empty | stamped | other
kind() {
  if [ ! -e "$dir" ] && [ ! -L "$dir" ]; then echo absent
  elif [ ! -d "$dir" ] || [ ! -r "$dir" ] || [ -e "$dir/.git" ]; then echo other
  elif [ -f "$dir/$stamp" ]; then echo stamped
  elif [ -z "$(ls -A -- "$dir")" ]; then echo empty
  else echo other
  fi
}

case $step in
  look)
    part home
    printf %s "$HOME"
    part dir
    printf %s "$dir"
    part kind
    kind
    part stamp
    [ "$(kind)" != stamped ] || head -c 4096 "$stamp"
    ;;
  survey) # stdin: the commit's plain files. Only those are hashed, since results can be huge.
    [ "$(kind)" = stamped ] || exit
    sum=$(command -v sha256sum) || sum='shasum -a 256'
    $sum "$stamp" >/dev/null || exit
    part sums
    # shellcheck disable=SC2016,SC2086
    xargs -0 sh -c 'for f; do shift; [ ! -f "$f" ] || set -- "$@" "$f"; done; [ $# = 0 ] || $0 "$@"' "$sum" || exit
    part files
    find . ! -type d -print0 || exit
    part executables
    find . -type f -perm -100 -print0
    part links
    find . -type l -exec sh -c 'for l; do printf "%s\0%s\0" "$l" "$(readlink "$l")"; done' sh {} +
    ;;
  put) # stdin: a tar file that ends with the stamp. $aside is empty if the place was free.
    mkdir -p -- "${dir%/*}/" && cd -- "${dir%/*}/" || exit
    new=$(mktemp -d "$PWD/.sezwho-new.XXXXXX") || exit
    trap 'rm -rf -- "$new"' EXIT
    trap 'exit 1' HUP INT TERM PIPE
    mkdir "$new/copy" && (cd "$new/copy" && tar -xof -) && [ -s "$new/copy/$stamp" ] || exit
    case $(kind)$aside in
      absent*) ;;
      empty*) rmdir -- "$dir" || exit ;;
      stamped?*) [ ! -e "$dir$aside" ] && mv -- "$dir" "$dir$aside" || exit ;;
      *) echo "$dir was filled by something else meanwhile" >&2 && exit 1 ;;
    esac
    mv -- "$new/copy" "$dir" || exit
    part dir
    printf %s "$dir"
    ;;
  prune) # stdin: the files of an old copy that are just as in its commit. Anything else stays.
    [ "$(kind)" = stamped ] || exit
    xargs -0 rm -f --
    cd / && find "$dir" -depth -type d -exec rmdir {} + 2>/dev/null
    [ ! -e "$dir" ] || part kept
    ;;
esac
