#!/bin/sh
# Usage: embed.sh FILE...
# Prints the C source of the table in base/asset.h, with each file under its base name.
set -eu

echo '#include "base/asset.h"'
echo 'const struct asset asset_table[] = {'
for file in "$@"; do
    echo "{\"$(basename "$file")\", $(wc -c <"$file"), \"\""
    od -An -v -to1 "$file" | sed 's/ /\\/g; s/.*/"&"/'
    echo '},'
done
echo '{0}};'
