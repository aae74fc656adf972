# `make package` fills build/package through install.sh, and sets ARCH and VERSION.
# The packages run no scripts and own nothing in /etc or /var: installing one changes no job, and removing one loses no record.
name: jobwire
version: ${VERSION}
arch: ${ARCH}
platform: linux
section: admin
priority: optional
maintainer: The jobwire project
description: |
  Tells why a Slurm job failed, hung or was slow, and which network it used
  jobwire watches MPI, NCCL, RCCL and Gloo from outside the job, compares what
  each rank chose with where the node's bytes went, and gives the cause and fix.
contents:
  - { src: build/package/usr, dst: /usr, type: tree }
  # Debian's zsh does not search /usr/share/zsh/site-functions.
  - { src: ../site-functions/_jobwire, dst: /usr/share/zsh/vendor-completions/_jobwire, type: symlink, packager: deb }
