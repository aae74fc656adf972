package lab

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

// Container makes an image folder, and returns the words that run a command in it: "apptainer exec OPTIONS IMAGE ".
//
// The image has an /etc of its own, which starts as the machine's users, libraries and Open MPI settings. The script edit then
// runs in the image's folder, and may change it. Programs come from the lab's /usr, so the image is made in no time.
func (c *Cluster) Container(t testing.TB, edit string) string {
	t.Helper()
	apptainer := filepath.Join(installed(t, "apptainer-*"), "bin/apptainer")
	image, err := os.MkdirTemp(c.Dir, "image-")
	must(t, err)
	build(t, fmt.Sprintf(`cd %s
		mkdir -p etc usr dev proc sys tmp run var/tmp var/spool
		cp -a /bin /sbin /lib /lib64 .
		cp -a /etc/passwd /etc/group /etc/ld.so.cache /etc/alternatives /etc/openmpi /etc/libibverbs.d etc/
		touch etc/hosts etc/localtime etc/resolv.conf
		%s
		chmod -R a+rX .`, image, edit))
	// Slurm's PMIx keeps its files under /var/spool.
	return fmt.Sprintf("%s --silent exec --bind /usr,/var/spool %s ", apptainer, image)
}
