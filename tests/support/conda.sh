# shellcheck shell=bash
# conda_environment FOLDER PACKAGE...: from conda-forge, by whichever manager there is.
conda_environment() {
  local manager
  manager=$(type -P micromamba mamba conda | head -n 1)
  if [[ -z $manager ]]; then
    echo "This needs micromamba, mamba or conda."
    return 1
  fi
  "$manager" create --yes --quiet --prefix "$1" --override-channels --channel conda-forge "${@:2}"
}
