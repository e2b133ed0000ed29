#!/usr/bin/env bash
# Unpack the generator's fonts and background photos from Debian's packages and from Fontsource's on npm.
# Usage: scripts/install-assets.sh [DIRECTORY]    (default: $RARE_ASSETS, or ~/.cache/rare-ocr/assets)
# Needs apt-get, dpkg-deb and Node.js 26's npm, but not root. Downloads about 1 GB and installs nothing system-wide.
set -euo pipefail

assets=${1:-${RARE_ASSETS:-${XDG_CACHE_HOME:-$HOME/.cache}/rare-ocr/assets}}
families=$(dirname "$0")/fontsource-families.txt

fonts=(
  texlive-fonts-extra fonts-{3270,adf-{accanthis,baskervald,gillius,ikarius,irianis,libris,mekanus},aenigma}
  fonts-adf-{oldania,romande,solothurn,switzera,tribun,universalis,verana}
  fonts-{allerta,anonymous-pro,apropal,arapey,averia-sans-gwf,averia-serif-gwf,b612,bajaderka,bebas-neue,beteckna}
  fonts-{blankenburg,breip,bwht,cabinsketch,cherrybomb,comic-neue,compagnon,courier-prime,croscore,dancingscript}
  fonts-{dejavu-core,dejavu-extra,dkg-handwriting,dosis,dotgothic16,dseg,dustin,engadget,eurofurence,f500}
  fonts-{fantasque-sans,fanwood,femkeklaver,ferrite-core,freefont-ttf,georgewilliams,gnutypewriter,goudybookletter}
  fonts-{havana,humor-sans,isabella,jetbrains-mono,junction,jura,karla,kaushanscript,kristi,league-mono}
  fonts-{league-spartan,leckerli-one,liberation,linex,lobster,manrope,millimetre,national-park,ocr-a,ocr-b}
  fonts-{okolaks,opendin,osifont,oxygen,pc,play,prociono,quicksand,radisnoir,rampart,roadgeek,rocknroll}
  fonts-{roboto-unhinted,routed-gothic,rufscript,sjfonts,sora,spleen,staypuft,summersby,terminus,texgyre,tiresias}
  fonts-{tomsontalks,train,tuffy,ubuntu-title,urw-base35,yanone-kaffeesatz,yusei-magic,glasstty}
  fonts-{arundina,lohit-deva,wqy-microhei}  # Thai, Devanagari, Chinese and Korean, for glyphs outside the charset
)
backgrounds=(mate-backgrounds lomiri-wallpapers-16.04 lomiri-wallpapers-20.04 ukui-wallpapers)

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# unpack_debian KIND PATTERN PACKAGE...: keep each package's files that match, under $assets/KIND/PACKAGE.
unpack_debian() {
  local kind=$1 pattern=$2 package
  shift 2
  mkdir -p "$assets/$kind"
  for package in "$@"; do
    [ -d "$assets/$kind/$package" ] && continue
    echo "$package" >&2
    (cd "$work" && apt-get download -qq "$package")
    dpkg-deb -x "$work/${package}"_*.deb "$work/tree"
    mkdir "$work/kept"
    find "$work/tree" -type f -regextype posix-extended -iregex "$pattern" -exec mv -f {} "$work/kept" \;
    mv "$work/kept" "$assets/$kind/$package"
    rm -rf "${work:?}"/*
  done
}

# unpack_fontsource DIRECTORY: keep the Latin subsets of the regular, bold and black weights of that directory's families.
unpack_fontsource() {
  local directory=$assets/$1 packages archive
  [ -d "$directory" ] && return
  echo "$1" >&2
  mapfile -t packages < <(awk -v name="$1" '$1 == name { for (i = 2; i <= NF; i++) print "@fontsource/" $i }' "$families")
  mkdir "$work/kept" "$work/tree"
  (cd "$work" && npm pack --loglevel error "${packages[@]}" >/dev/null)
  for archive in "$work"/*.tgz; do
    tar -xzf "$archive" -C "$work/tree" --wildcards '*.woff2'
  done
  find "$work/tree" -regextype posix-extended -regex '.*-(latin|latin-ext|vietnamese)-[479]00-[a-z]+\.woff2' \
    -exec mv -t "$work/kept" {} +
  mv "$work/kept" "$directory"
  rm -rf "${work:?}"/*
}

unpack_debian fonts '.*\.(ttf|otf|ttc)' "${fonts[@]}"
rm -f "$assets"/fonts/texlive-fonts-extra/drm*  # hundreds of near copies of one face, with ornaments among the letters
for directory in fonts/scripts fonts/display fonts/plain held-out-fonts; do
  unpack_fontsource "$directory"
done
unpack_debian backgrounds '.*\.jpe?g' "${backgrounds[@]}"
echo "Fonts and backgrounds are in $assets" >&2
