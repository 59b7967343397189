#!/bin/sh
# Checks each model, and compares it with its version at a commit. Run it at the root of a git repository:
#   model_gate.sh BASE MODEL...
base=$1
shift
# A misspelt base must not pass for "all the models are new". Only HEAD may be missing, before the first commit.
[ "$base" = HEAD ] || git rev-parse --verify --quiet "$base^{commit}" > /dev/null || {
    echo "there is no commit $base" >&2
    exit 2
}
folder=$(mktemp -d) || exit 2
trap 'rm -rf "$folder"' EXIT
status=0
for model in "$@"; do
    printf '== %s\n' "$model"
    infermeta check --strict "./$model" || status=1
    if git cat-file -e "$base:$model" 2> /dev/null; then
        old="$folder/${model##*/}"
        # With its filters, git gives the file itself and not a Git LFS pointer.
        git cat-file --filters "$base:$model" > "$old" && infermeta diff --strict "$old" "./$model" || status=1
    fi
done
exit $status
