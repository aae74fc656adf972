#!/bin/bash
# Sourced by the scripts that unpack packages of another Debian release.

# enter_suite SUITE: moves into a scratch folder in which `apt-get -c apt.conf` sees only that suite, on the mirror that apt uses.
enter_suite() {
	local mirror
	scratch=$(mktemp -d)
	trap 'rm -rf "$scratch"' EXIT
	cd "$scratch" || exit
	mkdir -p lists/partial cache
	# shellcheck disable=SC2016 # apt expands it
	mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
	echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $1 main" >sources.list
	cat >apt.conf <<END
Dir::Etc::sourcelist "$scratch/sources.list";
Dir::Etc::sourceparts "-";
Dir::State::lists "$scratch/lists";
Dir::State::status "/dev/null";
Dir::Cache "$scratch/cache";
APT::Sandbox::User "$(id -un)";
END
	apt-get -c apt.conf -qq update
}
