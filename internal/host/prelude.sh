# shellcheck shell=sh
# $mark: string, which starts each part of the answer.
unset CDPATH
nl='
'

# part(name: string) starts a part.
part() { printf '\n%s %s\n' "$mark" "$1"; }

# finish() ends the answer.
finish() {
  part end
  exit 0
}

# absolute(path: string) -> path. A relative one starts from the home folder, as in scp.
absolute() {
  case $1 in
    /*) printf %s "$1" ;;
    '' | '~') printf %s "$HOME" ;;
    *) printf %s/%s "$HOME" "${1#'~/'}" ;;
  esac
}
