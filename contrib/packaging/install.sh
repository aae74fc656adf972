#!/bin/bash
# Lays out an installation. `make install` and `make package` run it from the top of the checkout.
#
#   install.sh PROGRAMS PREFIX [DESTDIR]
#
# PROGRAMS may be built for another architecture, so the man page and the completions come from build/bin/jobwire.
set -euo pipefail
programs=$1 prefix=${2%/} top=${3:-}${2%/}
umask 022

# put FILE [MODE]: installs stdin.
put() { install -D -m "${2:-644}" /dev/stdin "$top/$1"; }

# The snippets name the paths of the packages; under another prefix they follow the files.
put_snippets() {
	local folder=$1 file mode
	for file in "${@:2}"; do
		if [[ -x $file ]]; then mode=755; else mode=644; fi
		sed -E "s#/usr/(bin(/jobwire|[]\",]|$)|share/(doc/)?jobwire)#$prefix/\1#g" "$file" | put "$folder/${file##*/}" "$mode"
	done
}

install -D -t "$top/bin" "$programs"/jobwire{,-prolog,-epilog,-rank}
build/bin/jobwire man | gzip -9n | put share/man/man1/jobwire.1.gz
build/bin/jobwire completion bash | put share/bash-completion/completions/jobwire
build/bin/jobwire completion zsh | put share/zsh/site-functions/_jobwire
build/bin/jobwire completion fish | put share/fish/vendor_completions.d/jobwire.fish
for folder in slurm spank mail; do
	put_snippets "share/jobwire/$folder" "contrib/$folder"/*
done
put_snippets share/jobwire/prometheus contrib/prometheus/jobwire.{rules.yml,dashboard.json}
put_snippets lib/systemd/system contrib/systemd/*.{service,timer}
for page in README.md CHANGELOG.md docs/*.{md,png} docs/*/*.md; do
	put "share/doc/jobwire/$page" <"$page"
done
