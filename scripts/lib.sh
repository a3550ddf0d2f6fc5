# shellcheck shell=bash
# What the scripts share. Source it from the repository's top.

# install_locked FROM INTO: installs FROM/package-lock.json in INTO, unless it is there already.
install_locked() {
  local from=$1 into=$2
  cmp -s "$from/package-lock.json" "$into/installed.json" && return
  echo "Installing the packages of $from/package.json under $into" >&2
  mkdir -p "$into"
  rm -f "$into/installed.json"
  cp "$from/package.json" "$from/package-lock.json" "$into"
  # The `node` package fetches its binary in an install script.
  (cd "$into" && npm ci --include=dev --ignore-scripts=false --no-audit --no-fund --loglevel=error >&2)
  # Written last, so that an interrupted install starts over.
  cp "$from/package-lock.json" "$into/installed.json"
}
